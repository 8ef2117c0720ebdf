"""What a workstation tells of one team, as events."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.quarantine import QuarantineLog
from .._base.tally import Tally
from .._controls.records import TeamRecord
from .._controls.trials import judge
from .ocsf import EventSource
from .outbox import Outbox


@dataclass(frozen=True)
class HostNews:
    """With nothing in it, it only sends on what has waited."""

    names: Tally | None = None
    quarantine: QuarantineLog | None = None
    result: TeamRecord | None = None  # of a laptop that verifies itself

    @classmethod
    def in_result(cls, record: TeamRecord) -> HostNews:
        return cls(record.names, record.quarantine, record)

    def add_to(self, outbox: Outbox, source: EventSource) -> None:
        if self.names:
            outbox.add_refusals(source, self.names)
        if self.quarantine:
            outbox.add_standing(map(source.quarantine, self.quarantine.orders))
        if self.result and self.result.probe:
            look = self.result.look
            outbox.add_states(source, judge(self.result.trials(look.policy, look.at, float("inf"))), look.at)
