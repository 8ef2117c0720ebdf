"""What is known of one team on one host, as it is stored and as it travels to the report."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._base.commands import command
from .._base.errors import Message
from .._base.quarantine import QuarantineLog
from .._base.stored import Data, StoredFormat
from .._base.tally import Tally
from .._base.words import printable
from .trials import CONTROLS, Trial, could_not_look

if TYPE_CHECKING:  # the workstation track uses these records, and loads nothing of the gate
    from .._gate.standing import Standing
    from .._policy.cluster import Stage

FINDINGS_FORMAT = StoredFormat()
_CLOCK_SLACK = 2 * 3600  # seconds that a laptop's own clock may be ahead


def _time(value: Any) -> float:
    if not math.isfinite(value) or not 0 <= value < 2**33:
        raise ValueError("not a time")
    return float(value)


@dataclass(frozen=True)
class Findings:
    """`policy` is the fingerprint of what the trials were judged by. `cage` changes when the cage is built anew."""

    at: float
    policy: str
    trials: list[Trial]
    stage: Stage | None = None
    cage: str = ""
    obstacles: list[Message] = field(default_factory=list)  # what keeps a developer from working in the cage

    def to_data(self) -> Data:
        data = {**vars(self), "trials": [trial.to_data() for trial in self.trials]}
        del data["obstacles"]
        return {**data, "obstacles": list(map(list, self.obstacles))} if self.obstacles else data

    @classmethod
    def from_data(cls, data: Data) -> Findings:
        trials = [Trial(**trial) for trial in data["trials"]]
        obstacles = [Message(printable(what), printable(fix)) for what, fix in data.get("obstacles", ())]
        return cls(_time(data["at"]), data["policy"], trials, data["stage"], data["cage"], obstacles)

    def is_from_the_future(self, now: float) -> bool:
        return self.at > now + _CLOCK_SLACK


@dataclass(frozen=True)
class TeamRecord:
    """`look` is what the settings showed, and `probe` what the canaries did when they last ran."""

    look: Findings
    probe: Findings | None = None
    drift: list[str] = field(default_factory=list)  # what the next rollout would change
    gate: Standing | None = None  # on a cluster that observes the team
    names: Tally | None = None  # what its gateway or its launchers have recorded
    quarantine: QuarantineLog = field(default_factory=QuarantineLog)

    @property
    def obstacles(self) -> list[Message]:
        """Those that the canaries met under today's policy."""
        is_current = self.probe and (self.probe.policy, self.probe.cage) == (self.look.policy, self.look.cage)
        return self.probe.obstacles if self.probe and is_current else []

    def trials(self, policy: str, now: float, stale_after: float, team: str | None = None) -> list[Trial]:
        """What still counts. An old result says nothing of today, whether it was good or bad."""

        def outdated(findings: Findings) -> Message | None:
            verify = f"run {command('verify', team)}"
            if findings.is_from_the_future(now):
                return Message("the result is dated in the future", f"set the clock where it was made, and {verify}")
            if now - findings.at > stale_after:
                return Message("the result is too old", verify)
            if findings.policy != policy:
                return Message("the result is for another policy", f"run {command('site', team)}, then {verify}")
            if findings.stage != self.look.stage:
                return Message("the result is for another stage", verify)
            if findings.cage != self.look.cage:
                return Message("the result is from before the cage was built anew", verify)
            return None

        if why := outdated(self.look):
            return could_not_look(CONTROLS, "Read the last result", why)
        if not self.probe:
            return self.look.trials
        if why := outdated(self.probe):
            applies = {trial.control for trial in self.look.trials if trial.state != "not_applicable"}
            return [*self.look.trials, *could_not_look(sorted(applies), "Read the canaries' result", why)]
        return [*self.look.trials, *self.probe.trials]


def newest(one: TeamRecord, other: TeamRecord, now: float) -> TeamRecord:
    """The later look with the later probe. A wrong clock must not win for ever."""

    def rank(findings: Findings) -> tuple[bool, float]:
        return not findings.is_from_the_future(now), findings.at

    later = max(other, one, key=lambda record: rank(record.look))
    probe = max(filter(None, (other.probe, one.probe)), key=rank, default=None)
    return TeamRecord(
        later.look, probe, later.drift, later.gate, later.names or one.names or other.names, later.quarantine
    )
