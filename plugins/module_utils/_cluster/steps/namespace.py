"""The step of the role agent_namespace."""

from __future__ import annotations

from ..._base.commands import command
from ..._base.errors import Message
from ..._manifests import admission, namespace, objects
from ..._manifests.objects import FLEET, TEAM, Object, identity, labels_of
from ..gate.outboxes import ClusterOutboxes
from ..rollout import audiences
from ..rollout.compare import compared_part
from ..rollout.rollout import Rollout, Tenant
from . import quarantine

_ADMISSION = (objects.ADMISSION_POLICY, objects.ADMISSION_BINDING)


def _tightens(rollout: Rollout, tenant: Tenant, wanted: list[Object]) -> bool:
    live = {identity(item): compared_part(item) for item in rollout.objects_of(tenant.name, _ADMISSION)}
    return any(
        live.get(identity(item)) != compared_part(item) for item in wanted if objects.kind_of(item) in _ADMISSION
    )


def _converge(rollout: Rollout, tenant: Tenant) -> None:
    rollout.require_consent(tenant)
    rollout.note_oversized(tenant)
    listed = () if tenant.cluster.token else tenant.cluster.token_audiences
    if listed and not audiences.are_known_to_be_foreign(rollout.view.api, listed):
        rollout.note("warning", audiences.UNKNOWN, tenant.name)
    runtime = rollout.runtimes[tenant.name]
    existing, runtime_class = rollout.view.namespaces.get(tenant.namespace), runtime.name
    if runtime.refusal and existing:
        # Demanding a class that can't run would stop the team's pods. A new namespace has none, and starts closed.
        rollout.note("error", runtime.refusal, tenant.name)
        demands = map(admission.demanded_class, rollout.objects_of(tenant.name, [objects.ADMISSION_POLICY]))
        runtime_class = next(filter(None, demands), None)
    former = labels_of(existing or {}).get(TEAM, tenant.name)
    if former != tenant.name:
        rollout.note(
            "warning",
            f"the team takes over the namespace {tenant.namespace}, and all that {former} had there",
            tenant.name,
        )
    wanted = namespace.render(tenant.owner, tenant.cluster, rollout.platform_facts, runtime_class, runtime.overhead)
    if tenant.cluster.adopt:
        rollout.note("warning", "admission only warns, and there is no quota, while cluster.adopt is true", tenant.name)
    refused = (tenant.cluster.adopt or _tightens(rollout, tenant, wanted)) and rollout.refused_pods(tenant)
    if refused:
        rollout.note(
            "warning", Message(f"{refused}. They go on running", "change them before they restart"), tenant.name
        )
    rollout.converge(tenant, wanted, objects.NAMESPACE_GUARDS)

    # Admission for a namespace that the team has left goes when that namespace has gone.
    for item in rollout.objects_of(tenant.name, _ADMISSION[::-1]):
        guarded = admission.guarded_namespace(item)
        taken = any(team.cluster and team.cluster.namespace == guarded for team in rollout.policy.teams.values())
        if not taken and guarded not in rollout.view.namespaces:
            rollout.writer.delete(item)


def _report_leftovers(rollout: Rollout) -> None:
    policy = rollout.policy
    in_use = {team.cluster.namespace for team in policy.teams.values() if team.cluster}
    for name, item in rollout.view.namespaces.items():
        labels = labels_of(item)
        team = labels.get(TEAM)
        if labels.get(FLEET) != policy.fleet or not team or name in in_use or not policy.selects(team):
            continue
        if team in policy.on_track("cluster"):
            message = Message(
                f"the team's former namespace {name} keeps its guards", "delete that namespace when it is empty"
            )
        else:
            message = Message(
                f"the team is no longer in this cluster's inventory, and the namespace {name} keeps its guards",
                f"run {command('remove', team)}",
            )
        rollout.note("warning", message, team)


def run(rollout: Rollout, outboxes: ClusterOutboxes | None = None) -> None:
    quarantine.uphold(rollout, outboxes)
    if not rollout.platform_facts.admission_policies:
        rollout.note(
            "warning",
            Message(
                "the server has no ValidatingAdmissionPolicy, so nothing makes pods keep a read-only root, "
                "the team's RuntimeClass and labels, and no token",
                "upgrade to Kubernetes 1.30 or newer",
            ),
        )
    rollout.for_each_team(objects.NAMESPACE_GUARDS, lambda tenant: _converge(rollout, tenant))
    _report_leftovers(rollout)
