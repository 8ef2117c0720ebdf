"""Where a team stands at the gate of one cluster: the part of a review that travels in a result file to the report."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import get_args

from .._base.layout import Maybe, require
from .._base.stored import Data
from .._evidence.baseline import Seen
from .._evidence.timeline import Gap
from .._policy.cluster import CHECKS, STAGES, Stage
from .checks import Check
from .credit import Checker
from .history import HistoryEntry

_SEEN = {"count": int, "first": float, "last": float, "binaries": [str]}
_CONTACT = {
    **_SEEN,
    **dict.fromkeys(("allowed_by", "unchecked", "checked_by"), Maybe(str)),
    "destination": str,
    "may_pass": Maybe(bool),
}
_LAYOUT = {
    **dict.fromkeys(("stage", "target", "digest"), str),
    **dict.fromkeys(("ready", "hold"), bool),
    "next": Maybe(str),
    "checks": [{"name": str, "passed": bool, "message": str, "passes_in": Maybe(float), "waived": Maybe(str)}],
    "history": list,
    "observed_since": float,
    "collected": Maybe(float),
    "gaps": [{"start": float, "end": float, "node": str, "reason": str, "share": float}],
    "destinations": [_CONTACT],
    "would_stop": [{**_SEEN, "what": str, "rule": str, "expected": Maybe(str)}],
    "unused": [str],
    "rows_left_out": int,
    "kill_count": Maybe(int),
    "kills": [{"at": float, "text": str}],
}


def _seen(row: Data) -> Seen:
    return Seen(row["count"], row["first"], row["last"], row["binaries"])


@dataclass(frozen=True)
class Contact:
    """A destination that the team connected to. `Credit` says what the fields after `seen` mean."""

    destination: str
    seen: Seen
    allowed_by: str | None
    unchecked: str | None
    checked_by: Checker | None
    may_pass: bool

    def to_data(self) -> Data:
        own = {name: value for name, value in vars(self).items() if name != "seen"}
        return {**own, **asdict(self.seen)}

    @classmethod
    def from_data(cls, row: Data) -> Contact:
        """The first release had only `allowed_by`."""
        allowed_by, checked_by = row["allowed_by"], row.get("checked_by")
        if checked_by not in (None, *get_args(Checker)):
            raise ValueError("not a checker")
        may_pass = bool(row.get("may_pass", allowed_by))
        return cls(row["destination"], _seen(row), allowed_by, row.get("unchecked"), checked_by, may_pass)


@dataclass(frozen=True)
class WouldStop:
    """A connect or an open that was seen, and that the candidate stops."""

    what: str
    seen: Seen
    rule: str
    expected: str | None  # the reason why stopping it is right

    def to_data(self) -> Data:
        return {"what": self.what, "rule": self.rule, "expected": self.expected, **asdict(self.seen)}

    @classmethod
    def from_data(cls, row: Data) -> WouldStop:
        return cls(row["what"], _seen(row), row["rule"], row["expected"])


@dataclass(frozen=True)
class KillNotice:
    at: float
    text: str


@dataclass(frozen=True)
class Standing:
    stage: Stage
    target: Stage
    next: Stage | None
    ready: bool
    hold: bool
    digest: str
    checks: list[Check]
    history: list[HistoryEntry]
    observed_since: float
    collected: float | None
    gaps: list[Gap]
    destinations: list[Contact]
    would_stop: list[WouldStop]
    unused: list[str]
    rows_left_out: int  # of the three lists above
    kills: list[KillNotice]
    kill_count: int = 0  # of all, of which `kills` are the latest

    def to_data(self) -> Data:
        return {
            **vars(self),
            "checks": [asdict(check) for check in self.checks],
            "history": [entry.to_data() for entry in self.history],
            "gaps": [asdict(gap) for gap in self.gaps],
            "destinations": [row.to_data() for row in self.destinations],
            "would_stop": [row.to_data() for row in self.would_stop],
            "kills": [asdict(kill) for kill in self.kills],
        }

    @classmethod
    def from_data(cls, data: Data) -> Standing:
        require(data, _LAYOUT)
        if data["stage"] not in STAGES or data["target"] not in STAGES or data["next"] not in (*STAGES, None):
            raise ValueError("not a stage")
        if any(check["name"] not in CHECKS for check in data["checks"]):
            raise ValueError("not a check")
        return cls(
            stage=data["stage"],
            target=data["target"],
            next=data["next"],
            ready=data["ready"],
            hold=data["hold"],
            digest=data["digest"],
            checks=[Check(**check) for check in data["checks"]],
            history=[HistoryEntry.from_data(entry) for entry in data["history"]],
            observed_since=data["observed_since"],
            collected=data["collected"],
            gaps=[Gap(**gap) for gap in data["gaps"]],
            destinations=[Contact.from_data(row) for row in data["destinations"]],
            would_stop=[WouldStop.from_data(row) for row in data["would_stop"]],
            unused=data["unused"],
            rows_left_out=data["rows_left_out"],
            kills=[KillNotice(**kill) for kill in data["kills"]],
            kill_count=data.get("kill_count") or len(data["kills"]),
        )
