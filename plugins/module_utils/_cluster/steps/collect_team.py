"""One team's part in a collection, whichever way its events come."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from ..._evidence.blind_spots import BlindSpot
from ..._evidence.calls import seconds
from ..._evidence.kills import LATEST, Kill
from ..._evidence.record import Evidence
from ..._evidence.saved_events import SavedFindings
from ..._evidence.timeline import Gap
from ..._evidence.watch import Lifetime, Monitoring, Watch
from ..._gate.kills import ExplainedKill, explain_kill
from ..._gate.state import State
from ..._manifests.objects import TRACING_POLICY, Object, Owner, dig, is_running, name_of
from ..._policy.resolve import Policy
from ..._record.ocsf import EventSource
from ..._record.outbox import Outbox
from ..._tetragon import observe
from ..gate.inputs import GateInputs
from ..gate.store import Stored

# A team, its kills, and how many more there were that are not kept.
Notify = Callable[[str, Sequence[ExplainedKill], int], None]


def _node_of(pod: Object) -> str:
    return str(pod["spec"].get("nodeName", ""))


def _lifetime(pod: Object) -> Lifetime:
    began = seconds(pod["metadata"]["creationTimestamp"])  # its start is by the node's clock, which may be off
    statuses = dig(pod, "status", "containerStatuses") or ()
    ends = filter(None, (dig(status, "state", "terminated", "finishedAt") for status in statuses))
    return Lifetime(began, None if is_running(pod) else max(map(seconds, ends), default=began))


def _lifetimes_by_node(pods: Iterable[Object]) -> dict[str, list[Lifetime]]:
    found: dict[str, list[Lifetime]] = {}
    for pod in pods:
        found.setdefault(_node_of(pod), []).append(_lifetime(pod))
    return found


def _last_written(policy: Object | None) -> float:
    edits = (entry.get("time") for entry in dig(policy, "metadata", "managedFields") or ())
    return max(map(seconds, filter(None, (dig(policy, "metadata", "creationTimestamp"), *edits))), default=0)


def _files_of(name: str, policy: Policy, state: State) -> list[str]:
    """The inventory's, unless it has a fault that may concern this team."""
    section = policy.teams[name].cluster if name in policy.teams else None
    is_sound = all(problem.team not in (name, None) for problem in policy.problems)
    return list(section.evidence.files) if section and is_sound else state.files


def _evidence_to_continue(stored: Evidence | None, state: State, now: float) -> Evidence:
    rules = state.candidate
    if not stored or (stored.namespace, stored.selector) != (rules.namespace, rules.selector):
        return Evidence(rules.namespace, rules.selector)
    stored.unread = []
    stored.baseline.forget_before(now - state.lookback)
    return stored


def _watch(inputs: GateInputs, name: str, state: State, evidence: Evidence) -> Watch:
    rules = state.candidate
    policies = [name_of(policy) for policy in state.policies(Owner(inputs.fleet, name))]
    return Watch(
        evidence,
        rules,
        state.observed_since or 0,
        _lifetimes_by_node(inputs.pods(rules)),
        enforcing=policies[-1] if state.enforced else None,
        monitoring=Monitoring(policies[0], state.monitored_since or 0) if state.monitored else None,
        observer_written=_last_written(inputs.view.named(TRACING_POLICY, rules.namespace, observe.NAME)),
    )


class CollectedTeam:
    def __init__(self, inputs: GateInputs, name: str, state: State, stored: Stored[Evidence]) -> None:
        self.name, self.stored, self._inputs, self._state = name, stored, inputs, state
        self.evidence = _evidence_to_continue(stored.read(), state, inputs.rollout.clock())
        self.watch = _watch(inputs, name, state, self.evidence)
        self.files = _files_of(name, inputs.rollout.policy, state)
        self.in_files = SavedFindings()
        self._old_gaps = set(self.evidence.gaps)
        self._old_kills, self._old_skipped = self.evidence.kill_count, self.evidence.skipped_lines

    @property
    def new_gaps(self) -> list[Gap]:
        return [gap for gap in (*self.evidence.gaps, *self.evidence.unread) if gap not in self._old_gaps]

    @property
    def new_skipped_lines(self) -> int:
        return self.evidence.skipped_lines - self._old_skipped

    @property
    def new_kill_count(self) -> int:
        return self.evidence.kill_count - self._old_kills

    def new_kills(self) -> list[ExplainedKill]:
        """The latest of them."""
        return self._describe(self.evidence.kills[-self.new_kill_count :]) if self.new_kill_count else []

    def add_news(self, outbox: Outbox, source: EventSource) -> None:
        """Every new kill, however many. Call it before `send_kills`, which empties the backlog."""
        every = [*self.evidence.backlog, *self.evidence.kills]
        outbox.add(source.kill(kill.to_data()) for kill in self._describe(every[len(every) - self.new_kill_count :]))
        lasting = (gap for gap in self.evidence.gaps if gap not in self._old_gaps and self._state.enforced)
        outbox.add(source.loss(str(gap), gap.start, gap.end) for gap in lasting)

    def note_what_is_hidden(self, skews: Mapping[str, float]) -> None:
        """Pods that the sensor can't see, and settings that keep events out of its export."""
        inputs, rules, now = self._inputs, self._state.candidate, self._inputs.rollout.clock()
        for pod in filter(inputs.blind_spot, inputs.pods(rules)):
            ended = _lifetime(pod).ended
            last = min(ended - skews.get(_node_of(pod), 0), now) if ended else now
            self.evidence.last_blind = max(self.evidence.last_blind or 0, last)
        if inputs.sensor.is_installed:
            for fault in inputs.view.export.faults(rules.namespace, rules.selector):
                self.watch.note_blind_spot(BlindSpot("settings", fault.what), now, fault.message)

    def send_kills(self, notify: Notify) -> None:
        """Before the evidence is saved. A kill is marked only once it is delivered, so any other goes next time."""
        evidence = self.evidence
        unsent = [kill for kill in (*evidence.backlog, *evidence.kills) if not kill["sent"]]
        for start in range(0, len(unsent), LATEST):
            batch = unsent[start : start + LATEST]
            notify(self.name, self._describe(batch), evidence.kills_not_kept)
            for kill in batch:
                kill["sent"] = True
            evidence.backlog, evidence.kills_not_kept = evidence.backlog[LATEST:], 0

    def _describe(self, kills: Iterable[Kill]) -> list[ExplainedKill]:
        rules = self._state.enforced or self._state.candidate
        return [explain_kill(kill, rules, self._inputs.names) for kill in kills]
