"""The one path by which a TracingPolicy reaches a cluster. The gate is in it, so no caller can go round."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.notes import Level
from ..._base.words import some
from ..._gate import checks, moves
from ..._gate.checks import Check
from ..._gate.history import Actor, HistoryEntry, HistoryEvent
from ..._gate.refusals import refusals
from ..._gate.state import State
from ..._manifests import objects
from ..._manifests.objects import name_of
from ..._policy.cluster import Stage
from ..._tetragon import guard, handwritten, rules
from ..._tetragon.enforce import ENFORCE_PREFIX
from ..gate.inputs import Connect, GateInputs
from ..gate.room import NoOverride, NotLoaded
from ..gate.swap import Swap, room_of
from ..rollout.rollout import Rollout, Tenant
from . import network_policy

_EDIT_WAITS = "the network policy follows an edit at once, but in Tetragon an edit that stops more is only monitored"
_SIGKILL_ALONE = (
    "Override can't load, so the team has Sigkill alone: a call may begin before the kill, and UDP is left to the "
    "network policy"
)


@dataclass(frozen=True)
class GateOptions:
    promote: bool = False
    approved: Sequence[str] = ()  # digests
    actor: Actor = Actor()
    cluster_name: str = ""
    connect: Connect | None = None
    load_timeout: float = 120
    on_step: Callable[[str], None] = lambda team: None  # hears of each team that moves on, whatever fails later


class _Passage:
    """One team's way through one run: it follows the inventory as far as that is free, then tries one step."""

    def __init__(self, inputs: GateInputs, options: GateOptions, swap: Swap) -> None:
        self.inputs, self.options, self.swap = inputs, options, swap
        self.rollout, self.tenant = inputs.rollout, swap.tenant
        self.team, self.cluster = self.tenant.name, self.tenant.cluster
        self.candidate = rules.for_team(self.cluster, self.tenant.destinations, self.rollout.facts)

    def run(self) -> Stage:
        self._require_no_former_team()
        state = self._follow_inventory()
        if moves.next_step(state, self.cluster):
            state = self._try_step(state)
        elif self.options.promote and state.stage != "enforce":
            what = f"the team is at {state.stage}, which is all that its policy asks for"
            self._note("error", what, f"raise cluster.stage, and run {command('promote', self.team)} again")
        self._tell_cover(state)
        self._see_to_other_policies(state)
        return state.stage

    def _note(self, level: Level, what: str, fix: str = "") -> None:
        self.rollout.note(level, str(Message(what, fix)), self.team)

    def _require_no_former_team(self) -> None:
        for name, policy in self.swap.live.items():
            former = objects.labels_of(policy).get(objects.TEAM)
            if name.startswith(ENFORCE_PREFIX) and former != self.team:
                raise CageError(
                    f"team {former} still enforces in this namespace, and its policies are left",
                    f"run {command('rollback', former or '<team>')}, and this team starts by observing",
                )

    def _settled(self, old: State | None) -> State:
        return moves.settle(old, self.cluster, self.candidate, self.rollout.clock())

    def _follow_inventory(self) -> State:
        """All that needs no gate."""
        old = self.swap.stored_state()
        wanted = self._settled(old)
        if old and old.enforced and not wanted.enforced:
            # Lowering waits for nothing, not even for the monitoring policy to load.
            old = self._commit(old, moves.lowered(old), "lower")
        self.swap.observe(wanted)
        # Settled again, so that what is newly observed counts from now, when the observing policy has loaded.
        new = self._settled(old)
        if old:
            return self._commit(old, new, "edit")
        first = self._recorded(new, "observe")
        return self.swap.commit(first, first, sensor_required=False)

    def _try_step(self, state: State) -> State:
        case, promote = self.inputs.case(self.tenant, state), self.options.promote
        results, digest = checks.run(case), self.inputs.digest(self.tenant, self.candidate)
        reasons = refusals(case, results, digest, promote=promote, approved=self.options.approved)
        if reasons:
            waiting = _EDIT_WAITS if state.enforced else f"held at {state.stage}"
            what = f"{waiting} (it asks for {self.cluster.stage}): {'; '.join(reasons)}"
            self._note("error" if promote else "info", what)
            return state
        moved = self._take_step(state, results)
        if self.cluster.gateway and state.enforced:
            network_policy.close_old_way(self.rollout, self.tenant, moved)
        self._note("info", f"{'would move' if self.rollout.check_mode else 'moved'} to {case.step}")
        for check in results:
            if check.waived:
                self._note("warning", f"the gate was passed without {check}")
        return moved

    def _take_step(self, state: State, results: Sequence[Check]) -> State:
        wanted = moves.advance(state, results, self.rollout.clock())
        try:
            moved = self._commit(state, wanted, "promote" if self.options.promote else "gate", results)
        except CageError:
            if (self.swap.stored.read() or state).history != state.history:  # it failed only in clearing up
                self.options.on_step(self.team)
            raise
        self.options.on_step(self.team)
        return moved

    def _commit(self, old: State, new: State, event: HistoryEvent, results: Sequence[Check] = ()) -> State:
        """Returns the state as it was stored. `results` are the checks that let it through, if it needed any."""
        # Only a step through the gate needs every node's word, unless that very check was waived.
        sensor_required = any(check.name == "sensor" and check.passed for check in results)

        def swap_to(state: State) -> State:
            recorded = state if state.has_rules_of(old) else self._recorded(state, event, results)
            return self.swap.commit(old, recorded, sensor_required=sensor_required)

        try:
            return swap_to(new)
        except NoOverride as error:
            return swap_to(self._without_override(old, new, error))
        except NotLoaded as error:
            raise self._stays(old, "the new one can't load", error) from None

    def _without_override(self, old: State, new: State, error: NoOverride) -> State:
        """The nearest state to `new` whose policies need no Override."""
        if new.enforced and new.enforced.kills and new.override:
            return replace(new, override=False)
        if old.enforced and not old.override:
            # The team has asked not to be killed any more, and the nodes can't refuse its calls instead.
            what = f"the team is back at monitor, as on_violation: deny needs Override: {error.what}"
            self._note("warning", what, error.fix)
            return moves.back_at_monitor(new, self.rollout.clock())
        raise self._stays(old, "the new one can't load (on_violation: deny needs Override)", error) from None

    def _stays(self, old: State, why: str, error: NotLoaded) -> CageError:
        return CageError(f"the team stays at {old.stage} with its old policies, as {why}: {error.what}", error.fix)

    def _recorded(self, state: State, event: HistoryEvent, results: Sequence[Check] = ()) -> State:
        digest, waived = self.inputs.digest(self.tenant, self.candidate), [str(c) for c in results if c.waived]
        entry = HistoryEntry(self.rollout.clock(), event, state.stage, self.options.actor, digest, waived)
        return state.with_entry(entry)

    def _tell_cover(self, state: State) -> None:
        """Says where Tetragon does less than the policy asks."""
        asks_nodes = self.inputs.sensor.is_installed and not self.rollout.check_mode
        faults = self.inputs.load_faults(self.tenant, state) if asks_nodes else []
        if faults:
            self._note("warning", f"Tetragon is not at work everywhere: {some(faults)}")
        if state.enforced and not state.override:
            self._note("warning", _SIGKILL_ALONE)
        if state.stage != "observe":
            for message in rules.narrower_cover(self.candidate, self.rollout.facts):
                self._note("info", str(message))

    def _see_to_other_policies(self, state: State) -> None:
        """One in `replace_policies` goes only when the collection's own has taken over its job."""
        for policy in self.inputs.handwritten(self.tenant):
            note = self.inputs.handwritten_note(policy, self.candidate)
            if name_of(policy) not in self.cluster.replace_policies:
                self._note("warning", note, "name it in cluster.replace_policies")
            elif handwritten.may_enforce(policy) and not state.enforced:
                self._note("warning", f"{note}. It goes when the team enforces")
            else:
                self.rollout.writer.delete(policy)
        for message in self.inputs.cluster_wide_notes(self.candidate):
            self._note("warning", message)


def converge_guard(rollout: Rollout, identities: Sequence[str]) -> None:
    kinds = (objects.ADMISSION_POLICY, objects.ADMISSION_BINDING)
    live = {item["kind"]: item for item in rollout.objects_of(None, kinds)}
    if identities and not rollout.platform_facts.admission_policies:
        too_old = Message("cage_gate_identities needs ValidatingAdmissionPolicy", "upgrade to Kubernetes 1.30")
        rollout.note("error", str(too_old))
    elif identities:
        for item in guard.render(rollout.policy.fleet, identities):
            rollout.writer.ensure(item, live.pop(item["kind"], None))
    for item in reversed(live.values()):
        rollout.writer.delete(item)


def run(rollout: Rollout, options: GateOptions | None = None) -> dict[str, Stage]:
    """Returns each team's stage."""
    options, stages = options or GateOptions(), dict[str, Stage]()
    if not rollout.tenants:
        return stages
    if not rollout.view.serves(objects.TRACING_POLICY):
        fix = "install Tetragon, or run with --skip-tags tracing_policy"
        rollout.note("error", str(Message("no team is observed: Tetragon's CRDs are missing", fix)))
        return stages
    converge_guard(rollout, rollout.policy.gate_identities)
    inputs = GateInputs(rollout, options.cluster_name, options.connect)
    room, listed = room_of(inputs), inputs.states.all()

    def converge(tenant: Tenant) -> None:
        rollout.require_namespace(tenant)
        stored = listed.get(tenant.name) or inputs.states.get(tenant.name)
        swap = Swap(inputs, room, tenant, stored, options.load_timeout)
        stages[tenant.name] = _Passage(inputs, options, swap).run()

    rollout.for_each_team([objects.TRACING_POLICY], converge)
    for tenant in filter(rollout.quarantine_of, rollout.tenants if options.promote else ()):
        fault = Message("a team in quarantine is not promoted", f"first run {command('release', tenant.name)}")
        rollout.note("error", str(fault), tenant.name)
    return stages
