"""For `render`: the network and the TracingPolicies that a rollout would give each team now, without the gate.

They follow from the stored state by `settle`, which never enforces more than the gate has passed. Nothing is written.
"""

from __future__ import annotations

from ..._base.commands import command
from ..._base.errors import Message
from ..._base.words import some
from ..._gate import moves
from ..._gate.state import State
from ..._manifests import objects
from ..._manifests.objects import name_of
from ..._tetragon import rules
from ..gate import store
from ..rollout.offline import FromCluster
from ..rollout.rollout import Rollout, Tenant
from .network_policy import wanted_for
from .old_way import still_open


def _of_team(rollout: Rollout, tenant: Tenant, stored: store.Stored[State] | None) -> FromCluster:
    old = stored.read() if stored else None
    candidate = rules.for_team(tenant.cluster, tenant.destinations, rollout.facts)
    state = moves.settle(old, tenant.cluster, candidate, rollout.clock())
    live = rollout.objects_of(tenant.name, objects.NETWORK_GUARDS)
    network, warnings = wanted_for(rollout, tenant, still_open(rollout, tenant, state, live))
    tracing = state.policies(tenant.owner)
    replaced = {*map(name_of, old.policies(tenant.owner) if old else ())} - {*map(name_of, tracing)}
    if replaced:
        what = f"the files replace {some(sorted(replaced))}, which goes on working until it is deleted"
        fix = (
            f"apply them with pruning, and run {command('clusters', tenant.name)} --tags tracing_policy to record that"
        )
        warnings.append(Message(what, fix))
    if state.enforced and rollout.policy.gate_identities:
        what = "only cage_gate_identities may create an enforcing policy"
        warnings.append(Message(what, "list there the identity that applies these files"))
    return FromCluster(network, tracing, warnings, bool(rollout.quarantine_of(tenant)), rollout.facts.cilium)


def run(rollout: Rollout) -> dict[str, FromCluster]:
    states = store.states(rollout.view.api, rollout.policy.fleet, check_mode=True).all()
    return {tenant.name: _of_team(rollout, tenant, states.get(tenant.name)) for tenant in rollout.tenants}
