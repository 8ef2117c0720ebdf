"""Takes teams off a cluster: workloads first, and the guards only when no pod is left to guard."""

from __future__ import annotations

import time
from functools import partial

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.words import some
from ..._kube.api import Api, ApiError, in_parallel
from ..._kube.writer import path_of, was_written_by_us
from ..._manifests import admission, gateway, objects
from ..._manifests.objects import TEAM, WORKLOAD, Object, ResourceKind, annotations_of, identity, labels_of, name_of
from ..._policy.cluster import gateway_namespace
from ..._policy.problems import PolicyError
from ..._policy.resolve import Policy
from ..gate.outboxes import ClusterOutboxes
from ..rollout import live_gateway
from ..rollout.compare import CREATED, released
from ..rollout.rollout import Rollout
from . import collect, gateway_removal
from .rollback import record_removal
from .runtime_class import delete_unused
from .tracing_policy import converge_guard

_GUARDS = (objects.TRACING_POLICY, *objects.NETWORK_GUARDS, *objects.NAMESPACE_GUARDS[::-1])
_PODS_END_WITHIN = 120  # seconds
# What Kubernetes and OpenShift put in every namespace.
_AUTOMATIC = {
    "ConfigMap": ("kube-root-ca.crt", "openshift-service-ca.crt"),
    "ServiceAccount": ("default", "builder", "deployer"),
    "RoleBinding": ("system:deployers", "system:image-builders", "system:image-pullers"),
}


def _is_from(pod: Object, workloads: list[Object]) -> bool:
    """Labels can be copied, so the pod's controller must be one that a workload of ours would have named."""
    name = labels_of(pod).get(WORKLOAD)
    owners = [owner["name"] for owner in pod["metadata"].get("ownerReferences") or ()]
    known = "deletionTimestamp" in pod["metadata"] or name in {name_of(item) for item in workloads}
    return bool(name) and known and any(name in (owner, owner.rpartition("-")[0]) for owner in owners)


def _namespaced_kinds(api: Api) -> list[ResourceKind]:
    groups = api.request("GET", "/apis")["groups"]
    # A kind may be served in one version of its group only.
    versions = ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]
    kinds: dict[tuple[str, str], ResourceKind] = {}
    for listing in in_parallel(
        lambda version: api.request("GET", "/api/v1" if version == "v1" else f"/apis/{version}"), versions
    ):
        for entry in listing["resources"]:
            if entry["namespaced"] and {"list", "delete"} <= set(entry["verbs"]) and entry["kind"] != "Event":
                kind = ResourceKind(listing["groupVersion"], entry["kind"], entry["name"])
                kinds.setdefault((kind.group, kind.plural), kind)
    return list(kinds.values())


def _reason_to_keep(rollout: Rollout, namespace: Object) -> str | None:
    if CREATED not in annotations_of(namespace):
        return "the collection didn't create it"
    api, owner = rollout.view.api, objects.Owner(rollout.policy.fleet, labels_of(namespace)[TEAM])
    try:
        lists = in_parallel(lambda kind: api.list(kind, name_of(namespace), metadata_only=True), _namespaced_kinds(api))
    except ApiError as error:
        return f"what it holds is unknown ({error.what})"
    made_by_us = {kind.kind for kind in objects.WRITTEN} | {"Pod", "ReplicaSet", "CiliumEndpoint"}
    made_by_us |= {"Service", "Endpoints", "EndpointSlice"}
    foreign = [
        identity(item)
        for listed in lists
        for item in listed
        if name_of(item) not in _AUTOMATIC.get(item["kind"], ())
        and not (item["kind"] in made_by_us and objects.matches(owner.labels, labels_of(item)))
        and not (
            name_of(item) == gateway.TRUST and objects.GATEWAY in labels_of(item)
        )  # in check mode it is still there
        and not (item["kind"] == "Pod" and objects.is_canary(name_of(item), labels_of(item)))  # it may still be ending
    ]
    return f"it holds {some(foreign)}" if foreign else None


def _wait_for_pods(rollout: Rollout, team: str, namespaces: list[str]) -> None:
    deadline = time.monotonic() + _PODS_END_WITHIN
    while not rollout.check_mode and any(map(rollout.view.running_pods, namespaces)):
        if time.monotonic() > deadline:
            raise CageError(
                "the team's pods are still ending, so the guards stay", f"run {command('remove', team)} again"
            )
        time.sleep(1)


def _heirs(rollout: Rollout) -> dict[str, str]:
    """By namespace, the teams that stay in the inventory."""
    policy = rollout.policy
    return {
        team.cluster.namespace: name for name, team in policy.teams.items() if team.cluster and name not in policy.only
    }


def _namespace_served(item: Object) -> str | None:
    """The namespace that an object is, guards or lies in."""
    kind = objects.kind_of(item)
    if kind in (objects.ADMISSION_POLICY, objects.ADMISSION_BINDING):
        return admission.guarded_namespace(item)
    return name_of(item) if kind is objects.NAMESPACE else objects.namespace_of(item)


def _leave_to_heirs(rollout: Rollout, team: str) -> set[str]:
    """The team's namespaces that another team now claims, as after a change of name. Each gets a warning."""
    heirs = _heirs(rollout)
    served = map(_namespace_served, rollout.objects_of(team, (objects.NAMESPACE, *objects.WORKLOADS, *_GUARDS)))
    claimed = {name for name in served if name and name in heirs}
    for name in sorted(claimed):
        what = f"the namespace {name} stays, with its guards and workloads, because team {heirs[name]} claims it"
        fix = f"run {command('site', heirs[name])} to hand it over, and then run remove again"
        rollout.note("warning", Message(what, fix), team)
    return claimed


def _remove(rollout: Rollout, team: str, claimed: set[str]) -> None:
    def own(*kinds: ResourceKind) -> list[Object]:
        return [item for item in rollout.objects_of(team, kinds) if _namespace_served(item) not in claimed]

    namespaces, guards = own(objects.NAMESPACE), own(*_GUARDS)
    workloads = [item for item in own(*objects.WORKLOADS) if not item["metadata"].get("ownerReferences")]
    gateways = [
        item
        for item in live_gateway.namespaces(rollout.view, rollout.policy.fleet).get(team, ())
        if name_of(item) not in map(gateway_namespace, claimed)
    ]
    if not (namespaces or workloads or guards or gateways or claimed):
        rollout.note("info", "there is nothing to remove", team)
    guarded = sorted({*map(name_of, namespaces), *filter(None, map(objects.namespace_of, guards + workloads))})
    others = [pod for name in guarded for pod in rollout.view.running_pods(name) if not _is_from(pod, workloads)]
    if others:
        raise CageError(
            f"nothing was removed: {some(map(identity, others))} would go on running without a cage",
            "stop the pods that the collection didn't make",
        )
    for item in (*workloads, *filter(was_written_by_us, own(objects.SERVICE))):
        rollout.writer.delete(item)
    _wait_for_pods(rollout, team, guarded)
    for item in gateways:
        served = next((name for name in guarded if gateway_namespace(name) == name_of(item)), None)
        gateway_removal.remove(rollout, team, item, served, with_the_team=True)
    if not claimed:  # while its TracingPolicies stay, so does the state that describes them
        record_removal(rollout, team)  # its evidence and history stay
    for item in guards:
        rollout.writer.delete(item)
    for namespace in namespaces:
        reason = _reason_to_keep(rollout, namespace)
        if reason:
            rollout.note("info", f"the namespace {name_of(namespace)} is kept, without its guards: {reason}", team)
            current = rollout.view.api.find(path_of(namespace)) or namespace  # the wait may have been long
            rollout.writer.replace(released(current), current)
        else:
            rollout.writer.delete(namespace)


def _require_known_heirs(policy: Policy) -> None:
    """The errors of teams that stay don't stop a removal, unless they hide which namespace such a team claims."""
    hiding = [p for p in policy.problems if p.team and p.path.partition(".")[2] in ("", "cluster", "cluster.namespace")]
    if hiding:
        raise PolicyError(hiding)


def _record_last_events(rollout: Rollout, outboxes: ClusterOutboxes) -> None:
    """No collection reads a team once it is gone. What this one can't read doesn't keep the team."""
    last = Rollout(rollout.view.api, rollout.policy, check_mode=False)
    last.attempt(None, partial(collect.run, last, None, outboxes))
    for note in (note for note in last.notes if note.level == "error"):
        rollout.note("warning", f"the record may lack the last events: {note.message}", note.team)


def run(rollout: Rollout, outboxes: ClusterOutboxes | None = None) -> None:
    _require_known_heirs(rollout.policy)
    if outboxes:
        _record_last_events(rollout, outboxes)
    removed = set()
    for team in rollout.policy.only:
        claimed = _leave_to_heirs(rollout, team)
        with rollout.writer.despite_quarantine():
            if rollout.attempt(team, partial(_remove, rollout, team, claimed)) and not claimed:
                removed.add(team)
    staying = {rollout.runtimes[tenant.name].name for tenant in rollout.tenants if tenant.name not in removed}
    delete_unused(rollout, {name for name in staying if name}, frozenset(removed))
    if rollout.owned(objects.NAMESPACE).keys() <= removed:
        converge_guard(rollout, ())
