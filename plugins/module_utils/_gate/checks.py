"""The eight checks of the gate. Pure: all that they look at is in a `Case`."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .._base.commands import command
from .._base.times import moment, span
from .._base.words import counted, some
from .._evidence import timeline
from .._evidence.baseline import destination_of
from .._evidence.record import Evidence
from .._policy.cluster import CHECKS, CheckName, Cluster, Gate
from .._tetragon.observe import watched_prefixes
from . import replay
from .state import State
from .words import endpoint

CheckState = Literal["passed", "waived", "blocking"]


@dataclass(frozen=True)
class Check:
    name: CheckName
    passed: bool
    message: str
    passes_in: float | None = None  # seconds, if waiting is all that it takes
    waived: str | None = None

    @property
    def state(self) -> CheckState:
        if self.passed:
            return "passed"
        return "waived" if self.waived else "blocking"

    @property
    def blocks(self) -> bool:
        return self.state == "blocking"

    def __str__(self) -> str:
        wait = f"; passes in {span(self.passes_in)} at the earliest" if self.passes_in else ""
        return f"{self.name}: {self.message}{wait}" + (f" (waived {self.waived})" if self.waived else "")


@dataclass(frozen=True)
class Case:
    """One team before the gate of one cluster."""

    team: str
    cluster: Cluster
    state: State
    evidence: Evidence | None
    now: float
    sensor_faults: list[str] = field(default_factory=list)
    blind_pods: list[str] = field(default_factory=list)
    canary_fault: str | None = None
    export_faults: list[str] = field(default_factory=list)

    @property
    def gate(self) -> Gate:
        return self.cluster.gate

    @property
    def step(self) -> Literal["monitor", "enforce"]:
        return "enforce" if self.state.monitored else "monitor"

    @property
    def needs_approval(self) -> bool:
        return self.step == "enforce" and self.gate.approval == "required"

    @property
    def observed_since(self) -> float:
        """A new secret path has to be observed like everything else."""
        times = [self.state.paths_since.get(prefix, self.now) for prefix in watched_prefixes(self.cluster)]
        return max(self.state.observed_since or self.now, *times)

    @property
    def stage_since(self) -> float:
        return max(self.observed_since, self.state.monitored_since or 0)

    @property
    def stopped(self) -> list[replay.Stopped]:
        """What was seen, and the candidate would newly stop."""
        if not self.evidence:
            return []
        rules, enforced = self.state.candidate, self.state.enforced
        # A call that is only refused today is newly stopped when the edit kills for it, or reaches other pods.
        already = (
            enforced if enforced and enforced.kills >= rules.kills and enforced.selector == rules.selector else None
        )
        since = self.now - self.gate.lookback.seconds
        return list(replay.stopped(rules, self.evidence.baseline, since, self.gate.expected, already))


class _Answer(NamedTuple):
    """What a check says, before any waiver."""

    passed: bool
    message: str
    passes_in: float | None = None


def _passes(message: str) -> _Answer:
    return _Answer(True, message)


def _fails(message: str, passes_in: float | None = None) -> _Answer:
    return _Answer(False, message, passes_in)


def _passes_after(seconds: float, message: str) -> _Answer:
    return _passes(message) if seconds <= 0 else _fails(message, seconds)


def _watched(evidence: Evidence, since: float) -> float:
    return timeline.watched([*evidence.gaps, *evidence.unread], since, evidence.through or since)


def _window(case: Case, evidence: Evidence) -> _Answer:
    observed, needed = _watched(evidence, case.observed_since), case.gate.observe_for.seconds
    left, message = needed - observed, f"observed for {span(observed)} of {span(needed)}"
    if case.step == "enforce":
        monitored, needed = _watched(evidence, case.state.monitored_since or case.now), case.gate.monitor_for.seconds
        left = max(left, needed - monitored)
        message += f", monitored for {span(monitored)} of {span(needed)}"
    return _passes_after(left, message)


def _activity(case: Case, evidence: Evidence) -> _Answer:
    # What is older than the lookback is not replayed, so it can't vouch for the candidate either.
    since = max(case.stage_since, case.now - case.gate.lookback.seconds)
    if evidence.last_post and evidence.last_post >= since:
        return _passes(f"the observing policy last posted at {moment(evidence.last_post)}")
    return _fails(f"the observing policy has posted nothing since {moment(since)}: run the agent on real work")


def _sensor(case: Case, evidence: Evidence) -> _Answer:
    if case.sensor_faults:
        return _fails(some(case.sensor_faults))
    lookback, most = case.gate.lookback.seconds, case.gate.max_gap.percent / 100
    end = evidence.through or case.now
    start = max(case.stage_since, end - lookback)
    gaps = [gap for gap in (*evidence.gaps, *evidence.unread) if not gap.is_autoscaling and gap.end > start]
    lost, whole = timeline.lost(gaps, start, end), end - start
    if not lost or lost <= most * whole:
        return _passes(f"the policies are loaded on every node, with {span(lost)} of gaps")
    causes = some(dict.fromkeys(map(str, gaps)))
    # Enough further time makes the gaps a small share, and in the end they are beyond the lookback.
    wait = min(lost / most - whole, lookback) if most else lookback
    return _fails(f"{span(lost)} of {span(whole)} is missing, more than {case.gate.max_gap} ({causes})", wait)


def _past_blind_spots(case: Case, evidence: Evidence) -> _Answer | None:
    """What happened in a blind spot was never seen, so a whole window without one must follow."""
    last_held = {str(spot): time for spot, time in evidence.blind_spots.items()}
    last_held["a pod ran unseen"] = evidence.last_blind or 0
    spots = sorted(((time, reason) for reason, time in last_held.items() if time >= case.observed_since), reverse=True)
    if not spots:
        return None
    latest, _ = spots[0]
    left = case.gate.observe_for.seconds - _watched(evidence, latest)
    return _fails(some(f"{reason}, last at {moment(time)}" for time, reason in spots), left) if left > 0 else None


def _visibility(case: Case, evidence: Evidence) -> _Answer:
    if case.cluster.isolation != "shared":
        return _fails(f"Tetragon can't see inside {case.cluster.isolation}")
    if case.blind_pods:
        return _fails(f"Tetragon can't see {some(case.blind_pods)}")
    if case.export_faults:
        return _fails(some(case.export_faults))
    return _past_blind_spots(case, evidence) or _passes("every pod runs where Tetragon can see it")


def _overflow(case: Case, evidence: Evidence) -> _Answer | None:
    for table in ("destinations", "paths"):
        seen = evidence.baseline.overflow.get(table)
        if seen and (left := seen.last + case.gate.lookback.seconds - case.now) > 0:
            calls = counted(seen.count, "call is", "calls are")
            return _fails(f"there were too many {table} to keep, and {calls} unknown", left)
    return None


def _replay(case: Case, evidence: Evidence) -> _Answer:
    unexpected = [item for item in case.stopped if not item.expected]
    if not unexpected:
        return _overflow(case, evidence) or _passes("the candidate would have stopped nothing unexpected")
    calls = some(item.what for item in unexpected)
    left = max(item.seen.last for item in unexpected) + case.gate.lookback.seconds - case.now
    return _fails(f"the candidate would have stopped {calls}: allow that, or list it in gate.expected", left)


def _first_sightings(case: Case, evidence: Evidence) -> list[tuple[float, str]]:
    """For each thing, when it was first seen and by which call. All addresses of one entry are one thing."""
    firsts = {path: (seen.first, path) for path, seen in evidence.baseline.tables["paths"].items()}
    harmless = replay.lookups(evidence.baseline)
    for key, seen in evidence.baseline.tables["destinations"].items():
        if key in harmless:
            continue
        protocol, network, port = destination_of(key)
        allow, call = case.state.candidate.allowing(protocol, network, port), endpoint(protocol, network, port)
        listed = (f"expected {e.cidr}" for e in case.gate.expected if e.cidr and network.network_address in e.cidr)
        thing, sighting = allow.name if allow else next(listed, call), (seen.first, call)
        firsts[thing] = min(sighting, firsts.get(thing, sighting))
    return list(firsts.values())


def _quiet(case: Case, evidence: Evidence) -> _Answer:
    first_seen, newest = max(_first_sightings(case, evidence), default=(0, None))
    quiet = _watched(evidence, max(first_seen, case.state.observed_since or case.now))
    message = f"nothing new for {span(quiet)} of {case.gate.quiet_for}" + (f", since {newest}" if newest else "")
    return _overflow(case, evidence) or _passes_after(case.gate.quiet_for.seconds - quiet, message)


def _fresh(case: Case, evidence: Evidence) -> _Answer:
    age, collect = case.now - (evidence.through or 0), command("collect", case.team)
    if age > case.gate.fresh_for.seconds:
        return _fails(f"the evidence is {span(age)} old, more than {case.gate.fresh_for}: run {collect}")
    return _passes(f"the evidence was collected {span(age)} ago")


def _canary(case: Case, evidence: Evidence) -> _Answer:
    if not case.gate.after or case.step != "enforce":
        return _passes("no other team has to go first")
    if case.canary_fault:
        return _fails(case.canary_fault)
    return _passes("the team in gate.after has been enforcing without kills")


_QUESTIONS: dict[CheckName, Callable[[Case, Evidence], _Answer]] = {
    "window": _window,
    "activity": _activity,
    "sensor": _sensor,
    "visibility": _visibility,
    "replay": _replay,
    "quiet": _quiet,
    "fresh": _fresh,
    "canary": _canary,
}


def no_evidence(team: str) -> str:
    return f"there is no evidence yet for this namespace and selector: run {command('collect', team)}"


def usable(evidence: Evidence | None, state: State) -> Evidence | None:
    """Evidence counts once something was collected, and only for the pods that it is about."""
    if not evidence or not evidence.through:
        return None
    rules = state.candidate
    return evidence if (evidence.namespace, evidence.selector) == (rules.namespace, rules.selector) else None


def waiver_for(check: CheckName, gate: Gate, now: float) -> str | None:
    today = datetime.datetime.fromtimestamp(now, datetime.timezone.utc).date()
    return next((f"until {w.until}: {w.reason}" for w in gate.waive if w.check == check and w.until >= today), None)


def _check(name: CheckName, case: Case) -> Check:
    evidence = usable(case.evidence, case.state)
    if not evidence and name in ("replay", "fresh"):
        answer = _fails(no_evidence(case.team))
    else:
        answer = _QUESTIONS[name](case, evidence or Evidence(case.cluster.namespace, case.cluster.selector))
    waived = None if answer.passed else waiver_for(name, case.gate, case.now)
    return Check(name, answer.passed, answer.message, answer.passes_in, waived)


def run(case: Case) -> list[Check]:
    return [_check(name, case) for name in CHECKS]


def canary_fault(
    team: str, where: str, state: State | None, evidence: Evidence | None, gate: Gate, now: float
) -> str | None:
    """Why the enforcing of the team in `gate.after`, on the cluster `where`, doesn't yet vouch for this one."""
    name = f"{team} on {where}"
    if not state or not state.enforced or state.enforced_since is None:
        return f"{name} is not enforcing: promote it first, with {command('promote', team)}"
    if state.monitored:
        return f"{name} only monitors its latest edit: promote it first, with {command('promote', team)}"
    evidence = usable(evidence, state)
    if not evidence or now - (evidence.through or 0) > gate.fresh_for.seconds:
        return f"the evidence of {name} is not fresh: run {command('collect', team)}"
    since, after = max(
        (state.enforced_since, "it began to enforce"),
        (evidence.last_unenforced or 0, "its policy was last missing from a node"),
        *((kill["time"], "its last kill") for kill in evidence.kills),
    )
    if (evidence.last_post or 0) <= since + 1 or _watched(evidence, since) < gate.monitor_for.seconds:
        return f"{name} needs {gate.monitor_for} of watched work since {after}, at {moment(since)}"
    return None
