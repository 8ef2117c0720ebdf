"""Hands events to a folder or a receiver, at least once. One leaves its outbox only when it has been taken."""

from __future__ import annotations

import fcntl
import json
import os
import threading
import time
from collections.abc import Callable, Sequence

from .._base.errors import CageError
from .ocsf import EventSource, OcsfEvent
from .outbox import Outbox

BATCH = 500
Send = Callable[[Sequence[OcsfEvent]], None]


def as_lines(events: Sequence[OcsfEvent]) -> bytes:
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events).encode()


def append_to(folder: str, events: Sequence[OcsfEvent]) -> None:
    """One file for each day on which something happened, in UTC. Several runs may write at once."""
    by_day: dict[str, list[OcsfEvent]] = {}
    for event in events:
        by_day.setdefault(time.strftime("%Y-%m-%d", time.gmtime(event["time"] / 1000)), []).append(event)
    try:
        os.makedirs(folder, mode=0o750, exist_ok=True)
        for day, own in by_day.items():
            with open(os.open(f"{folder}/{day}.jsonl", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o640), "ab") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                size = os.fstat(file.fileno()).st_size
                is_torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"  # by a run that was killed
                file.write((b"\n" if is_torn else b"") + as_lines(own))
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise CageError(f"{folder} can't be written ({error.strerror})", "correct cage_events_dest") from None


class Courier:
    """Threads share it. After one failure it tries no more, so that a slow receiver costs a run one timeout.

    Without `send`, events only wait.
    """

    def __init__(self, send: Send | None) -> None:
        self._send, self._lock = send, threading.Lock()
        self.failure: CageError | None = None
        self.delivered = 0

    def empty(self, outbox: Outbox, source: EventSource) -> None:
        with self._lock:
            try:
                while self._send and outbox.waiting and not self.failure:
                    self._send(outbox.waiting[:BATCH])
                    self.delivered += len(outbox.waiting[:BATCH])
                    del outbox.waiting[:BATCH]
            except CageError as error:
                self.failure = CageError(f"the events wait for the next collection, as {error.what}", error.fix)
        outbox.fit(source)
