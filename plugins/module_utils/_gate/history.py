"""Who moved a team, when, and where to."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Literal, get_args

from .._base.layout import Maybe, require
from .._base.stored import Data
from .._policy.cluster import STAGES, Stage

# `gate` is a step that site took by itself, and `promote` one that a person asked for.
HistoryEvent = Literal["observe", "edit", "lower", "gate", "promote", "rollback", "remove"]
_LAYOUT = {
    "at": float,
    "what": str,
    "stage": str,
    "waived": Maybe([str]),
    **dict.fromkeys(("who", "job", "commit", "digest"), Maybe(str)),
}


@dataclass(frozen=True)
class Actor:
    who: str | None = None
    job: str | None = None  # in AWX
    commit: str | None = None  # of the inventory


@dataclass(frozen=True)
class HistoryEntry:
    """A rollback or a removal knows no candidate, so it has neither `digest` nor `waived`."""

    at: float
    what: HistoryEvent
    stage: Stage
    actor: Actor = Actor()
    digest: str | None = None
    waived: list[str] | None = None  # each check that was passed over, as it read then

    def to_data(self) -> Data:
        data = {"at": self.at, "what": self.what, "stage": self.stage, **asdict(self.actor)}
        data |= {"digest": self.digest, "waived": self.waived}
        return {name: value for name, value in data.items() if value is not None}

    @classmethod
    def from_data(cls, data: Data) -> HistoryEntry:
        require(data, _LAYOUT)
        if data["what"] not in get_args(HistoryEvent) or data["stage"] not in STAGES:
            raise ValueError("not an event and a stage")
        actor = Actor(data.get("who"), data.get("job"), data.get("commit"))
        return cls(data["at"], data["what"], data["stage"], actor, data.get("digest"), data.get("waived"))
