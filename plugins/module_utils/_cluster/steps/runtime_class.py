"""The step of the role runtime_class."""

from __future__ import annotations

from ..._manifests import objects
from ..._manifests.objects import Object, dig, name_of
from ..rollout import Rollout


def delete_unused(rollout: Rollout, keep: set[str], gone: frozenset[str] = frozenset()) -> None:
    """A class of ours stays while a pod uses it, or a team's admission demands it. `gone` are teams being removed."""
    candidates = [item for item in rollout.objects_of(None, [objects.RUNTIME_CLASS]) if name_of(item) not in keep]
    if not candidates:
        return
    api, current = (
        rollout.survey.api,
        {tenant.name for tenant in rollout.tenants if not rollout.runtimes[tenant.name].refusal},
    )
    rules = [
        rule["expression"]
        for policy in rollout.survey.all(objects.ADMISSION_POLICY, objects.FLEET)
        if objects.labels_of(policy).get(objects.TEAM) not in current | gone
        or objects.labels_of(policy)[objects.FLEET] != rollout.policy.fleet
        for rule in policy["spec"].get("validations") or ()
        if "runtimeClassName" in rule["expression"]
    ]
    pods = [pod for pod in api.list(objects.POD) if objects.labels_of(pod).get(objects.TEAM) not in gone]
    used = {dig(pod, "spec", "runtimeClassName") for pod in pods if objects.is_running(pod)}
    for item in candidates:
        if name_of(item) not in used and not any(f'"{name_of(item)}"' in rule for rule in rules):
            rollout.writer.delete(item)


def run(rollout: Rollout) -> None:
    wanted: dict[str, Object] = {}
    for tenant in rollout.tenants:
        choice, isolation = rollout.runtimes[tenant.name], tenant.cluster.isolation
        if choice.manifest and wanted.setdefault(name_of(choice.manifest), choice.manifest) != choice.manifest:
            choice.refusal = (
                f"another team gives the RuntimeClass {choice.name} a different handler. "
                "Fix: name another cluster.runtime_class"
            )
        if choice.refusal:
            rollout.note("error", choice.refusal, tenant.name)
        elif choice.name:
            for warning in choice.warnings:
                rollout.note("warning", warning, tenant.name)
            blind = f"pods run in the RuntimeClass {choice.name}; Tetragon can't see inside {isolation}"
            rollout.note("info", blind, tenant.name)

    live = {name_of(item): item for item in rollout.objects_of(None, [objects.RUNTIME_CLASS])}
    for name, manifest in wanted.items():
        rollout.writer.ensure(manifest, live.get(name))
    delete_unused(rollout, {choice.name for choice in rollout.runtimes.values() if choice.name})
