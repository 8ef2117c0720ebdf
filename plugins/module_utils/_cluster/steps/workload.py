"""The step of the role agent_workload."""

from __future__ import annotations

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.journal import Journal
from ..._kube.writer import was_written_by_us
from ..._manifests import objects, workload
from ..._manifests.objects import DIGEST, Object, annotations_of, identity, name_of, namespace_of
from ..._manifests.starting import has_ended
from ..rollout.rollout import Rollout, Tenant
from .old_way import gateway_is_down
from .startup import LONGEST_WAIT, Startup


def _require_guards(rollout: Rollout, tenant: Tenant) -> None:
    """An agent starts only once its cage is closed."""
    rollout.require_namespace(tenant)
    rollout.require_consent(tenant)
    refusal = rollout.runtimes[tenant.name].refusal
    if refusal:
        raise CageError(refusal.what, refusal.fix)
    policies = rollout.objects_of(tenant.name, [objects.NETWORK_POLICY])
    closed = any(namespace_of(policy) == tenant.namespace for policy in policies)
    if not (closed or tenant.cluster.adopt or rollout.check_mode):
        raise CageError("no workload was started: the network is still open", "run the role network_policy first")
    if tenant.cluster.gateway and gateway_is_down(rollout, tenant):
        what = "no workload was started or changed, as the gateway that they would use is down"
        raise CageError(what, f"run {command('site', tenant.name)}, and mend what it says of the gateway")


def _job(rollout: Rollout, tenant: Tenant, wanted: Object, current: Object) -> None:
    """A Job's pod can't be edited, and one that is running is never recreated."""
    if annotations_of(current).get(DIGEST) == annotations_of(wanted)[DIGEST]:
        limits = {
            "parallelism": 1,
            **{name: wanted["spec"].get(name) for name in ("backoffLimit", "activeDeadlineSeconds")},
        }
        spec = {name: value for name, value in {**current["spec"], **limits}.items() if value is not None}
        if not has_ended(current) and spec != current["spec"]:
            rollout.writer.ensure({**wanted, "spec": spec}, current)
    elif has_ended(current):
        rollout.writer.recreate(wanted, current)
    else:
        _wait_for(rollout, tenant, current)


def _wait_for(rollout: Rollout, tenant: Tenant, job: Object) -> None:
    fix = f"to replace it now, kubectl delete job -n {namespace_of(job)} {name_of(job)}"
    message = f"the Job {name_of(job)} is still running as it was; the first run after it ends replaces it"
    rollout.note("warning", Message(message, fix), tenant.name)


def _converge(rollout: Rollout, tenant: Tenant) -> None:
    if tenant.cluster.workloads:
        _require_guards(rollout, tenant)
    # A CronJob's Jobs carry its pods' labels, and are the CronJob's to delete.
    listed = [
        item
        for item in rollout.objects_of(tenant.name, objects.WORKLOADS)
        if not item["metadata"].get("ownerReferences")
    ]
    # What runs under the name of a workload that doesn't fit is neither changed nor deleted.
    skipped = rollout.note_oversized(tenant)
    live = {(item["kind"], name_of(item), namespace_of(item)): item for item in listed if name_of(item) not in skipped}
    runtime = rollout.runtimes[tenant.name]
    facts = rollout.platform_facts
    for item in workload.render(tenant.owner, tenant.cluster, facts, runtime.name, runtime.overhead, tenant.egress):
        if name_of(item) in skipped:
            continue
        current = live.pop((item["kind"], name_of(item), tenant.namespace), None)
        moving = [key for key, old in live.items() if key[:2] == ("Job", name_of(item)) and not has_ended(old)]
        if item["kind"] == "Job" and moving:
            _wait_for(rollout, tenant, live.pop(moving[0]))
        elif item["kind"] == "Job" and current:
            _job(rollout, tenant, item, current)
        else:
            rollout.writer.ensure(item, current)
    services = rollout.objects_of(tenant.name, [objects.SERVICE])
    live.update(((item["kind"], name_of(item), namespace_of(item)), item) for item in services)
    for item in workload.services(tenant.owner, tenant.cluster):
        rollout.writer.ensure(item, live.pop((item["kind"], name_of(item), tenant.namespace), None))
    for item in live.values():
        if was_written_by_us(item):
            rollout.writer.delete(item)
        else:
            rollout.note(
                "warning",
                Message(
                    f"{identity(item)} has the fleet's labels but someone else made it, so it is left",
                    "take its agentcage.fleet/ labels off",
                ),
                tenant.name,
            )


def run(rollout: Rollout, longest_wait: float = LONGEST_WAIT) -> None:
    startup, converged = Startup(rollout), Journal[Tenant]()

    def converge(tenant: Tenant) -> None:
        _converge(rollout, tenant)
        converged.append(tenant)

    rollout.for_each_team((*objects.WORKLOADS, objects.NETWORK_POLICY, objects.SERVICE), converge)
    startup.report(list(converged), longest_wait)
