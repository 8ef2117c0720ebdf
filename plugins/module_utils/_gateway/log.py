"""Folds a gateway's log into a team's tally, and says where it may have a gap.

The kubelet serves only the newest of a container's log files. Its probes leave a line every few seconds, so a log that
doesn't reach back to the last line that was read has been rotated.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .._base.layout import require
from .._base.names import CANARY_HOST
from .._base.stored import Data, StoredFormat
from .._base.tally import VERDICTS, Call, Tally, Unrecorded, UnrecordedCause
from .._base.times import stamp
from .._evidence.calls import seconds

FORMAT = StoredFormat()
KEPT_FOR = 90 * 86400  # seconds after a name was last asked for
_FIRST_LINE_WITHIN = 60  # seconds after a container's start
_MOST_GAPS = 50


class LogLine(NamedTuple):
    stamp: str  # the runtime's, to the nanosecond
    fields: Mapping[str, object]

    @property
    def time(self) -> float:
        return seconds(self.stamp)


class StoppedCall(NamedTuple):
    call: Call
    line: str  # tells it from any other
    time: float
    pod: str


def lines_in(log: bytes) -> Iterator[LogLine]:
    """Envoy's own messages come by another stream, and so out of order. They are passed over."""
    for line in log.splitlines():
        start, _, text = line.partition(b" {")
        try:
            found = LogLine(start.decode(), json.loads("{" + text.decode(errors="replace")))
            seconds(found.stamp)
        except ValueError:
            continue
        yield found


def version_in(log: bytes) -> str | None:
    """Of the configuration that answered the last probe."""
    versions = [str(line.fields["version"]) for line in lines_in(log) if line.fields.get("version")]
    return versions[-1] if versions else None


def _call(fields: Mapping[str, object]) -> Call | None:
    name, port, verdict = str(fields.get("name") or ""), str(fields.get("port") or 0), fields.get("verdict")
    known = next((own for own in VERDICTS if own == verdict), None)
    if not known or not name or any(str(own).endswith(f".{CANARY_HOST}") for own in (name, fields.get("sni"))):
        return None
    return Call.of(name, int(port) if port.isdecimal() else 0, known, str(fields.get("request") or ""))


@dataclass
class GatewayRecord:
    tally: Tally = field(default_factory=Tally)
    cursors: dict[str, str] = field(default_factory=dict)  # by container, the stamp of the last line that was read

    def note_gap(self, start: float, end: float, cause: UnrecordedCause) -> None:
        gaps = self.tally.gaps
        if start < end:
            gaps.append(Unrecorded(start, end, cause))
        if len(gaps) > _MOST_GAPS:
            gaps[:2] = [Unrecorded(min(gap.start for gap in gaps[:2]), max(gap.end for gap in gaps[:2]), "several")]

    def fold(
        self, container: str, started: float, lines: Iterable[LogLine], pod_at: Callable[[str, float], str]
    ) -> list[StoppedCall]:
        """`lines` begin no later than the container's cursor, unless they were rotated away. Returns the refusals."""
        cursor, listed = self.cursors.get(container), list(lines)
        stamps, reached = [line.stamp for line in listed], seconds(cursor) if cursor else started
        if cursor in stamps:
            listed = listed[len(stamps) - stamps[::-1].index(str(cursor)) :]
        else:
            listed = [line for line in listed if line.time > reached]
            is_from_the_start = reached == started and listed and listed[0].time - started <= _FIRST_LINE_WITHIN
            if listed and not is_from_the_start:
                self.note_gap(reached, listed[0].time, "rotated")
        stopped, alike = [], Counter[str]()
        for line in listed:
            if call := _call(line.fields):
                pod = pod_at(str(line.fields.get("source") or ""), line.time)
                self.tally.add(call, line.time, pod)
                if call.verdict not in ("allowed", "learned"):
                    alike[line.stamp] += 1  # lines that were written together share their stamp
                    stopped.append(StoppedCall(call, f"{container} {line.stamp} {alike[line.stamp]}", line.time, pod))
            self.cursors[container] = line.stamp
        return stopped

    def note_unread(self, container: str, started: float, now: float) -> None:
        """Until a later collection reads it after all, or finds it gone."""
        self.note_gap(seconds(self.cursors.setdefault(container, stamp(started))), now, "unread")

    def forget_unread(self) -> None:
        self.tally.gaps = [gap for gap in self.tally.gaps if gap.cause != "unread"]

    def close(self, containers: Iterable[str], now: float) -> None:
        """After all were read that the kubelets still have. Any that came and went meanwhile lie in the same gap."""
        for container in sorted(self.cursors.keys() - set(containers)):
            self.note_gap(seconds(self.cursors.pop(container)), now, "gone")
        self.tally.forget_before(now - KEPT_FOR)
        self.tally.through = now

    def to_data(self) -> Data:
        return {"tally": self.tally.to_data(), "cursors": self.cursors}

    @classmethod
    def from_data(cls, data: Data) -> GatewayRecord:
        require(data["cursors"], {str: str})
        for cursor in data["cursors"].values():
            seconds(cursor)
        return cls(Tally.from_data(data["tally"]), data["cursors"])
