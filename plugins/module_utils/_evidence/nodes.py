"""Reads one node's export for all teams at once, from each team's cursor, and finds what is missing from it."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._policy.problems import CageError
from .._tetragon import observe
from .._tetragon.enforce import ENFORCE_PREFIX
from .._tetragon.rules import Rules
from .calls import Twins, call_in, time_of
from .lines import Decoder, split
from .record import Evidence
from .timeline import NODE_LEFT, Gap, rate_limited

_ROTATED = "the export was rotated away or wiped before it was read"
_LOADING = 5  # seconds from a sensor's start until its policies are loaded
_LATE = 60  # seconds that an event may take to reach the export
JOINING = 300  # seconds that a new node may take to start its sensor


@dataclass
class NodeState:
    """What a node's sensor said. With `error`, it said nothing."""

    name: str
    created: float
    error: str | None = None
    unasked: bool = False  # the error is ours: its sensor may well be at work
    skew: float = 0  # its clock less ours
    instance: str = ""  # changes when the sensor restarts
    started: float = 0
    files: list[tuple[str, int]] = field(default_factory=list)  # identity and size, oldest first
    policies: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)  # by namespace and name
    counters: tuple[float, float] | None = None  # events lost and received

    def fault(self, namespace: str, name: str) -> str | None:
        """Why a policy isn't known to be at work here."""
        found = self.policies.get((namespace, name))
        if self.error or not found:
            return self.error or f"{name} is not loaded"
        if found.get("state") != "TP_STATE_ENABLED":
            state = str(found.get("state", "unknown")).removeprefix("TP_STATE_").lower()
            return f"{name} is in the state {state}" + (f" ({found['error']})" if found.get("error") else "")
        switched = name.startswith(ENFORCE_PREFIX) and found.get("mode") == "TP_MODE_MONITOR"
        return f"{name} was switched to monitor mode" if switched else None


@dataclass
class Watch:
    """One team in one collection. `pods` has, for each node, when its pods there were made and ended.

    An end is by that node's clock.
    """

    evidence: Evidence
    rules: Rules | None
    since: float
    pods: dict[str, list[tuple[float, float | None]]]
    enforcing: str | None = None  # the name of its enforcing policy
    unenforced: list[str] = field(default_factory=list)  # where that is not at work, and why
    doubtful: list[Gap] = field(default_factory=list)  # lost on nodes where no trace shows that it ran
    named_nodes: set[str] = field(default_factory=set)  # by its saved files
    lock: threading.Lock = field(default_factory=threading.Lock)

    def runs_on(self, node: str) -> bool:
        return any(end is None for _, end in self.pods.get(node, ()))


Read = Callable[[str, int, int], Iterable[bytes]]  # a file's identity, an offset and a length


class _Reader:
    """One team on one node."""

    def __init__(self, watch: Watch, node: NodeState) -> None:
        self.watch, self.node = watch, node
        self.before = watch.evidence.cursors.get(node.name, {})
        self.start = max(watch.since, self.before.get("read_at") or node.created)
        identities = [identity for identity, _ in node.files]
        self.resumes = self.before.get("file") in identities
        self.position = (identities.index(self.before["file"]), self.before["offset"]) if self.resumes else (0, 0)
        if not self.resumes and self.before.get("previous") in identities:  # only the live file was deleted
            index = identities.index(self.before["previous"])
            self.position = (index, node.files[index][1])
        self.twins, self.gaps = Twins(self.before.get("twins")), list[Gap]()
        self.active, self.first_event, self.before_restart = False, float("inf"), self.start

    @property
    def routine_from(self) -> float:
        """From this time on, `take` does nothing with another team's event."""
        return float(max(self.first_event, self.node.started, self.before.get("read_at", 0) - _LATE))

    def take(self, event: dict[str, Any], time: float, call: Any, now: float) -> None:
        if self.resumes and self.before.get("instance") and time < self.before.get("read_at", 0) - _LATE:
            # It wasn't there at the last read, so the node's clock has been set since. Too early would pass for quiet.
            time, call = now, call and dataclasses.replace(call, time=now)
        self.first_event = min(self.first_event, time)
        if time < self.node.started:
            self.before_restart = max(self.before_restart, time)
        if "rate_limit_info" in event:
            self.gaps.append(rate_limited(time, self.node.name))
        if call and self.watch.evidence.is_about(call):
            self.active = True
            acting = self.node.policies.get((call.namespace, call.policy), {}).get("mode") != "TP_MODE_MONITOR"
            with self.watch.lock:
                self.watch.evidence.fold(call, self.twins, self.watch.rules, acting=acting)

    @property
    def _observer(self) -> str | None:
        """The observing policy's id on this node. It is a new one after every reload."""
        return self.node.policies.get((self.watch.evidence.namespace, observe.NAME), {}).get("id")

    def _missing(self, now: float) -> Iterator[Gap]:
        node, before = self.node, self.before
        same_sensor = before.get("instance") == node.instance
        if not self.resumes and (before.get("file") or len(node.files) > 1):
            yield Gap(self.start, min(self.first_event, now), node.name, _ROTATED)
        joined = node.started < node.created + JOINING and not before.get("instance")
        if not same_sensor and node.started > self.start and not joined:
            yield Gap(self.before_restart, min(node.started + _LOADING, now), node.name, "the sensor restarted")
        fault = node.fault(self.watch.evidence.namespace, observe.NAME)
        if fault or before.get("unloaded") or (same_sensor and before.get("observer") != self._observer):
            yield Gap(self.start, now, node.name, fault or f"{observe.NAME} was not loaded all the time")
        if node.counters:
            earlier = before.get("counters") if same_sensor else None
            lost, received = (total - old for total, old in zip(node.counters, earlier or (0, 0)))
            if lost > 0:  # when is unknown, so their share of the events stands for a share of the time
                yield Gap(self.start, now, node.name, "the sensor lost events", lost / (lost + max(received, 0)))

    def _ran_in(self, start: float, end: float) -> bool:
        """Short Jobs leave no pod behind, so events just before or after a gap count too."""
        pods = self.watch.pods.get(self.node.name, ())
        during = any(began <= end and (ended is None or ended - self.node.skew >= start) for began, ended in pods)
        return during or self.active or bool(self.before.get("active") or self.before.get("running"))

    def finish(self, now: float, error: str | None) -> None:
        node, evidence = self.node, self.watch.evidence
        cursor = {**self.before, "running": self.watch.runs_on(node.name), "twins": self.twins.tail()}
        if node.files and self.position != (0, 0):
            index, offset = self.position
            cursor.update(file=node.files[index][0], offset=offset, previous=index and node.files[index - 1][0])
        found = [*self.gaps, *(() if node.error else self._missing(now))]
        unenforced = self.watch.enforcing and not node.error and node.fault(evidence.namespace, self.watch.enforcing)
        with self.watch.lock:
            for gap in (gap for gap in found if gap.end > max(gap.start, self.watch.since)):
                if self._ran_in(gap.start, gap.end):
                    evidence.gaps.append(gap)
                elif gap.reason == _ROTATED:
                    self.watch.doubtful.append(gap)
            if unenforced and self._ran_in(self.start, now):
                evidence.last_unenforced = now
                self.watch.unenforced.append(f"{node.name}: {unenforced}")
            if error and self._ran_in(self.start, now):
                evidence.unread.append(Gap(self.start, now, node.name, error))
            if error:
                cursor.update(read_at=self.start, active=self.active or cursor.get("active"))
            else:
                unloaded = bool(node.fault(evidence.namespace, observe.NAME))
                cursor.update(
                    read_at=now,
                    active=self.active,
                    instance=node.instance,
                    counters=node.counters,
                    observer=self._observer,
                    unloaded=unloaded,
                )
            evidence.cursors[node.name] = {name: value for name, value in cursor.items() if value}
            evidence.cursors[node.name].setdefault("offset", 0)


class _Audience:
    """The readers whose cursors the file has reached. Most events concern only the one that has their namespace."""

    def __init__(self, readers: Sequence[_Reader]) -> None:
        self._waiting = sorted(readers, key=lambda reader: reader.position, reverse=True)
        self.readers: list[_Reader] = []
        self._by_namespace: dict[str, list[_Reader]] = {}
        self._routine_from = float("inf")

    def admit(self, position: tuple[int, int]) -> None:
        while self._waiting and self._waiting[-1].position <= position:
            reader, self._routine_from = self._waiting.pop(), float("inf")
            self.readers.append(reader)
            self._by_namespace.setdefault(reader.watch.evidence.namespace, []).append(reader)

    def tell(self, event: dict[str, Any], time: float, call: Any, now: float) -> None:
        routine = time >= self._routine_from and "rate_limit_info" not in event
        for reader in self._by_namespace.get(call and call.namespace, ()) if routine else self.readers:
            reader.take(event, time, call, now)
        if not routine:
            self._routine_from = max((reader.routine_from for reader in self.readers), default=float("inf"))


def _read_file(node: NodeState, index: int, readers: Sequence[_Reader], read: Read, now: float) -> int:
    identity, size = node.files[index]
    offset = min(
        (reader.position[1] if reader.position[0] == index else 0 for reader in readers if reader.position[0] <= index),
        default=size,
    )
    start, decoder, closed, audience = offset, Decoder(), index < len(node.files) - 1, _Audience(readers)
    try:
        for line, length in split(read(identity, offset, size - offset)) if offset < size else ():
            if not line.endswith(b"\n") and not (closed and offset + length == size):
                break  # still being written
            audience.admit((index, offset))
            skipped = decoder.skipped
            event = decoder.decode(line)
            time, call = time_of(event), call_in(event, decoder)
            time = time and min(time - node.skew, now)
            if event and time:
                audience.tell(
                    event, time, call and (call if call.time == time else dataclasses.replace(call, time=time)), now
                )
            for reader in audience.readers if decoder.skipped > skipped else ():
                reader.watch.evidence.skipped_lines += decoder.skipped - skipped
            offset += length
    finally:  # also when the read breaks off: what was counted must not be read again
        for reader in audience.readers:
            reader.position = (index, offset)
    decoder.check_format(f"the export of {node.name}")
    if closed and offset < size:
        raise CageError("a file of the export ended early")
    return offset - start


def collect(node: NodeState, watches: Sequence[Watch], read: Read, now: float) -> tuple[int, str | None]:
    """Returns the bytes read, and why the node couldn't be read to the end."""
    readers, total, error = [_Reader(watch, node) for watch in watches], 0, node.error
    try:
        for index in range(len(node.files)):
            total += _read_file(node, index, readers, read, now)
    except CageError as failure:
        error = str(failure)
    for reader in readers:
        reader.finish(now, error)
    return total, error


def close(watch: Watch, nodes: Sequence[str], now: float) -> None:
    """After every node: account for those that have left, and move the clock."""
    evidence = watch.evidence
    for name in evidence.cursors.keys() - set(nodes):
        cursor = evidence.cursors.pop(name)
        if cursor.get("running") or cursor.get("active"):
            evidence.gaps.append(Gap(max(watch.since, cursor.get("read_at", 0)), now, name, NODE_LEFT))
    # Pods that come and go may have run on any node, and left no trace but the events that were lost.
    ends = [end for lifetimes in watch.pods.values() for _, end in lifetimes]
    if not ends or any(ends):
        evidence.gaps += watch.doubtful
    evidence.through = now
