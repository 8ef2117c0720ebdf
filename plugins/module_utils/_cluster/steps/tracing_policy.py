"""The step of the role tracing_policy: the one path by which a TracingPolicy reaches a cluster."""

from __future__ import annotations

from ..._manifests import objects
from ..._manifests.objects import name_of, namespace_of
from ..._policy.problems import CageError
from ..._tetragon import observe
from ..rollout import Rollout, Tenant

# Every node loads every pod-scoped policy of the cluster, and holds this many.
MOST_POLICIES = 128


def _without_room(rollout: Rollout) -> set[str]:
    namespaced = rollout.survey.all(objects.TRACING_POLICY)
    wide = rollout.survey.if_readable(objects.CLUSTER_TRACING_POLICY) or ()
    scoped = [policy for policy in wide if {"podSelector", "containerSelector"} & policy.get("spec", {}).keys()]
    present = {namespace_of(policy) for policy in namespaced if name_of(policy) == observe.NAME}
    new = [tenant.name for tenant in rollout.tenants if tenant.namespace not in present]
    return set(new[max(0, MOST_POLICIES - len(namespaced) - len(scoped)) :])


def _converge(rollout: Rollout, tenant: Tenant, without_room: set[str]) -> None:
    rollout.require_namespace(tenant)
    if tenant.name in without_room:
        raise CageError(
            f"not observed: a node holds {MOST_POLICIES} pod-scoped TracingPolicies at most. "
            "Fix: delete unused ones, or move teams to another cluster"
        )
    cluster = tenant.cluster
    rollout.converge(tenant, [observe.render(tenant.owner, cluster)], [objects.TRACING_POLICY])
    if cluster.stage != "observe":
        why = (
            f"there is no evidence yet, and {cluster.gate.observe_for} of observation must come first"
            if cluster.isolation == "shared"
            else f"Tetragon can't see inside {cluster.isolation}, so there will be no evidence"
        )
        rollout.note("info", f"held at observe (it asks for {cluster.stage}): {why}", tenant.name)


def run(rollout: Rollout) -> None:
    if not rollout.tenants:
        return
    if not rollout.survey.serves(objects.TRACING_POLICY):
        rollout.note(
            "error",
            "no team is observed: Tetragon's CRDs are missing. Fix: install Tetragon, or --skip-tags tracing_policy",
        )
        return
    without_room = _without_room(rollout)
    rollout.for_each_team([objects.TRACING_POLICY], lambda tenant: _converge(rollout, tenant, without_room))
