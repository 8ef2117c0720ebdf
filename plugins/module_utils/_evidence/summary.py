"""The baseline of some files, for the module tetragon_baseline."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypedDict

from .._base.errors import Message
from .._base.words import counted, printable, some
from . import files
from .baseline import Baseline, Table
from .events import Event
from .hooks import UnreadHooks
from .reader import EventReader
from .sieve import Batch, Deed, Sieve
from .starts import Starts
from .twins import OpenCalls
from .workers import spread

_PART = 2**22  # bytes for a worker at a time
_LINES = 1000  # at a time, from a file that can't be cut into parts
_MOST_PENDING = 5000


class DestinationCount(TypedDict):
    address: str
    port: int
    protocol: str
    count: int


class PathCount(TypedDict):
    path: str
    count: int


class BaselineResult(TypedDict):
    destinations: list[DestinationCount]
    binaries: list[PathCount]
    paths: list[PathCount]
    skipped_lines: int
    events_without_pod: int
    unread_hooks: dict[str, int]
    dropped_events: int
    overflow: dict[Table, int]


def _batches(path: str, sieve: Sieve, reader: EventReader) -> Iterator[Batch]:
    def sift(span: files.Span) -> tuple[Batch, EventReader]:
        own = EventReader()
        return sieve.sift(files.read_span(path, span), own), own

    spans = files.spans(path, _PART)
    if not spans:
        lines = files.read(path, reader)
        for first in lines:
            yield sieve.sift(itertools.chain([first], itertools.islice(lines, _LINES)), reader)
    for (batch, own), span in zip(spread(sift, spans), spans):
        if reader.between_events:
            reader.follow(own)
            yield batch
        else:  # the runtime split a line, and the part begins with its rest
            yield sieve.sift(files.read_span(path, span), reader)


class _Totals:
    """Takes the batches in their order, and counts once what several of their events tell of."""

    def __init__(self) -> None:
        self._baseline, self._pending = Baseline(scale=100), Counter[Deed]()
        self._twins, self._starts, self._unread_hooks = OpenCalls[int](), Starts(), UnreadHooks()
        self._skipped = Counter[str]()  # by file
        self._dropped = self._without_pod = 0

    def read(self, path: str, sieve: Sieve) -> None:
        reader = EventReader()
        for batch in _batches(path, sieve, reader):
            self._add(batch)
        reader.check_format(path)
        reader.abandon()
        self._skipped += Counter({path: reader.skipped + reader.cut_short})

    def _add(self, batch: Batch) -> None:
        counts, is_new = batch.counts, self._twins.note
        counts.subtract([deed for deed, caller, source, time in batch.posts if not is_new(caller, source, time)])
        counts.subtract(batch.starts[start] for start in self._starts.repeats(batch.starts))
        self._pending.update({batch.deeds[deed]: count for deed, count in counts.items()})
        for hook, count in batch.unread_hooks.items():
            self._unread_hooks.note(hook, count)
        self._dropped += batch.dropped
        self._without_pod += batch.without_pod
        if len(self._pending) > _MOST_PENDING:
            self._settle()

    def _settle(self) -> None:
        """In the order of first sight, which decides what overflows."""
        for (image, binary, target), count in (+self._pending).items():
            event = Event("start" if target is None else "post", 0, image=image, binary=binary, target=target)
            self._baseline.add(event, times=count)
        self._pending.clear()

    def _rows(self, table: Table) -> list[tuple[str, int]]:
        counts = ((key, seen.count) for key, seen in self._baseline.tables[table].items())
        return sorted(counts, key=lambda row: (-row[1], row[0]))

    def result(self) -> BaselineResult:
        self._settle()
        destinations = [(key.split(" "), count) for key, count in self._rows("destinations")]
        return {
            "destinations": [
                {"address": address, "port": int(port), "protocol": protocol, "count": count}
                for (protocol, address, port), count in destinations
            ],
            "binaries": [{"path": path, "count": count} for path, count in self._rows("binaries")],
            "paths": [{"path": path, "count": count} for path, count in self._rows("paths")],
            "skipped_lines": sum(self._skipped.values()),
            "events_without_pod": self._without_pod,
            "unread_hooks": dict(sorted(self._unread_hooks.items())),
            "dropped_events": self._dropped,
            "overflow": {name: seen.count for name, seen in self._baseline.overflow.items()},
        }

    def warnings(self) -> Iterator[Message]:
        if self._skipped:
            yield Message(
                f"{counted(sum(self._skipped.values()), 'line')} could not be read, in {some(self._skipped)}",
                "save Tetragon's JSON events and nothing else, in a form that docs/events.md lists",
            )
        if self._without_pod:
            events = counted(self._without_pod, "event")
            yield Message(
                f"The result leaves out {events} that the collection's policies posted with no pod",
                "turn on Tetragon's runtime hooks",
            )
        if self._unread_hooks:
            yield Message(
                f"The events of these hooks were not read: {some(sorted(self._unread_hooks), 10)}",
                "record with the policy that the filter tracing_policy renders for observe",
            )


def summarise(
    patterns: Sequence[str],
    namespace: str | None,
    selector: dict[str, str],
    warn: Callable[[str], None] = lambda text: None,
) -> BaselineResult:
    totals, sieve = _Totals(), Sieve(namespace, selector)
    for path in files.expand(patterns):
        totals.read(path, sieve)
    for warning in totals.warnings():
        warn(printable(str(warning)))
    return totals.result()
