"""A map over several processes, in order and in bounded memory.

A multiprocessing pool queues every result that is ready, and waits for ever for a worker that was killed.
"""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST = 4  # more would only wait for the process that takes the results


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start(work: Callable[[Item], Result], items: Sequence[Item], stack: contextlib.ExitStack) -> BinaryIO:
    reading, writing = os.pipe()
    with open(writing, "wb") as sink:
        source = open(reading, "rb")  # noqa: SIM115 (closed before the wait, which ends a worker that is still writing)
        try:
            pid = os.fork()
        except OSError:
            return stack.enter_context(source)
        if not pid:
            try:
                source.close()
                for item in items:
                    sink.write(pickle.dumps(work(item)))
                    sink.flush()
            finally:
                os._exit(0)
    stack.callback(os.waitpid, pid, 0)
    return stack.enter_context(source)


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """What a worker fails to deliver is done here, so an error is raised as it would be without workers."""
    count = min(_cores(), _MOST, len(items))
    if count < 2:
        yield from map(work, items)
        return
    with contextlib.ExitStack() as stack:
        sources = [_start(work, items[number::count], stack) for number in range(count)]
        for number, item in enumerate(items):
            try:
                yield pickle.load(sources[number % count])
            except (EOFError, pickle.UnpicklingError):
                yield work(item)
