"""The step of the role agent_workload."""

from __future__ import annotations

from ..._manifests import objects, workload
from ..._manifests.objects import DIGEST, Object, annotations_of, dig, identity, name_of, namespace_of
from ..._policy.problems import CageError
from ..rollout import Rollout, Tenant


def _has_ended(job: Object) -> bool:
    conditions = dig(job, "status", "conditions") or ()
    return any(entry["type"] in ("Complete", "Failed") and entry["status"] == "True" for entry in conditions)


def _require_guards(rollout: Rollout, tenant: Tenant) -> None:
    """An agent starts only once its cage is closed."""
    rollout.require_namespace(tenant)
    rollout.require_consent(tenant)
    refusal = rollout.runtimes[tenant.name].refusal
    if refusal:
        raise CageError(refusal)
    policies = rollout.objects_of(tenant.name, [objects.NETWORK_POLICY])
    closed = any(namespace_of(policy) == tenant.namespace for policy in policies)
    if not (closed or tenant.cluster.adopt or rollout.check_mode):
        raise CageError("no workload was started: the network is still open. Fix: run the role network_policy first")


def _converge(rollout: Rollout, tenant: Tenant) -> None:
    if tenant.cluster.workloads:
        _require_guards(rollout, tenant)
    live = {identity(item): item for item in rollout.objects_of(tenant.name, objects.WORKLOADS)}
    runtime_class = rollout.runtimes[tenant.name].name
    for item in workload.render(tenant.owner, tenant.cluster, rollout.platform_facts, runtime_class):
        current = live.pop(identity(item), None)
        if current is None or item["kind"] != "Job":
            rollout.writer.ensure(item, current)
        elif annotations_of(current).get(DIGEST) == annotations_of(item)[DIGEST]:
            continue
        elif _has_ended(current):
            rollout.writer.recreate(item, current)
        else:
            message = f"the Job {name_of(item)} is still running as it was; the first run after it ends replaces it"
            rollout.note("warning", message, tenant.name)
    for item in live.values():
        # A CronJob's Jobs carry its pods' labels, and are the CronJob's to delete.
        if not item["metadata"].get("ownerReferences"):
            rollout.writer.delete(item)


def run(rollout: Rollout) -> None:
    _ = rollout.platform_facts
    rollout.for_each_team((*objects.WORKLOADS, objects.NETWORK_POLICY), lambda tenant: _converge(rollout, tenant))
