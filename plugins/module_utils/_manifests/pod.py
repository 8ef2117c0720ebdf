"""Hardening of a pod spec, ours or anyone's."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from typing import Any

from .._base.errors import CageError
from .._jail.exposure import within
from .._policy.cluster import Cluster, family_of
from .._policy.egress import Destination
from .._policy.facts import Facts
from .._policy.kinds import Place, Record
from .._policy.kubernetes import amount
from .._policy.pod_security import turns_apparmor_off
from .._policy.workload import Resources
from . import baseline, gateway
from .namespace import ACCOUNT
from .objects import Object, dig, selects

UID = 10001
HOME = "/home/agent"
_CLAIMS = {"persistentVolumeClaim", "ephemeral", "csi"}
_TEMPLATES = (
    (),
    ("spec", "template"),
    ("spec", "jobTemplate", "spec", "template"),
    ("spec", "podTemplate"),
    ("template",),
)


def _without_nulls(value: Any) -> Any:
    """A deep copy. To Kubernetes a null field is no field, but for an emptyDir, which people write that way."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None or name == "emptyDir"}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _section(parent: Object, name: str) -> Object:
    parent[name] = parent.get(name) or {}
    section: Object = parent[name]
    return section


def _drop_root(context: Object, facts: Facts) -> None:
    """OpenShift assigns ids from the namespace's range, and refuses any other."""
    for name in ("runAsUser", "runAsGroup", "fsGroup"):
        if context.get(name) == 0 or facts.platform == "openshift":
            context.pop(name, None)
    if context.get("runAsNonRoot") is False:
        del context["runAsNonRoot"]
    for name in ("seccompProfile", "appArmorProfile"):
        if dig(context, name, "type") == "Unconfined":
            del context[name]


def _bound(container: Object, resources: Resources) -> None:
    limits, requests = (_section(_section(container, "resources"), name) for name in ("limits", "requests"))
    for name, limit in resources.limits.items():
        # A default must never put the request above the limit.
        own_limit = name in limits
        limits.setdefault(name, max(limit, str(requests.get(name, limit)), key=amount))
        if not own_limit:
            requests.setdefault(name, resources.requests[name])


def _home_in(env: list[Object]) -> str:
    """As Kubernetes does, it fills in `$(NAME)` from the variables before it."""
    values: dict[str, str] = {}
    for variable in (variable for variable in env if "value" in variable):
        values[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda m: values.get(m[1], m[0]), str(variable["value"]))
    return values.get("HOME") or HOME


def _harden_container(container: Object, facts: Facts, resources: Resources, claims: set[str]) -> dict[str, str]:
    """Returns the empty folders that it now mounts, with their sizes."""
    context = _section(container, "securityContext")
    _drop_root(context, facts)
    context.pop("privileged", None)
    context.update(allowPrivilegeEscalation=False, readOnlyRootFilesystem=True, capabilities={"drop": ["ALL"]})
    _bound(container, resources)

    env = container["env"] = container.get("env") or []
    if all(variable["name"] != "HOME" for variable in env):
        env.append({"name": "HOME", "value": HOME})
    home = _home_in(env)
    mounts = container["volumeMounts"] = container.get("volumeMounts") or []
    wanted = (("work", "/work", resources.work), ("tmp", "/tmp", resources.tmp), ("home", home, resources.home))
    added = {}
    for name, path, size in wanted:
        # A mount inside a volume that keeps data would hide what is there.
        over = (m for m in mounts if within(path, m["mountPath"]))
        taken = (m for m in over if within(m["mountPath"], path) or (m["name"] in claims and not m.get("readOnly")))
        if path != "/" and "$(" not in path and not any(taken):
            mounts.append({"name": f"agentcage-{name}", "mountPath": path})
            added[f"agentcage-{name}"] = size
    return added


def harden(spec: Object, cluster: Cluster, facts: Facts, runtime_class: str | None, resources: Resources) -> Object:
    """A copy that the team's namespace admits. What can't be made safe is refused, not dropped."""
    spec = dict(_without_nulls(spec))
    context = _section(spec, "securityContext")
    _drop_root(context, facts)
    context["runAsNonRoot"] = True
    context.setdefault("seccompProfile", {"type": "RuntimeDefault"})
    if facts.platform != "openshift":
        for name in ("runAsUser", "runAsGroup", "fsGroup"):
            context.setdefault(name, UID)
    spec.setdefault("serviceAccountName", spec.get("serviceAccount") or ACCOUNT)
    spec["automountServiceAccountToken"] = cluster.token and spec.get("automountServiceAccountToken", True)
    if runtime_class:
        spec["runtimeClassName"] = runtime_class

    volumes = spec["volumes"] = spec.get("volumes") or []
    containers = (*(spec.get("initContainers") or ()), *spec["containers"])
    # A mount whose volume isn't listed gets it from the object's volumeClaimTemplates.
    claims = {mount["name"] for container in containers for mount in container.get("volumeMounts") or ()}
    claims -= {volume["name"] for volume in volumes if not volume.keys() & _CLAIMS}
    for container in containers:
        for name, size in _harden_container(container, facts, resources, claims).items():
            if all(volume["name"] != name for volume in volumes):
                volumes.append({"name": name, "emptyDir": {"sizeLimit": size}})
    for volume in volumes:
        if "emptyDir" in volume:
            _section(volume, "emptyDir").setdefault("sizeLimit", resources.work)

    left = baseline.pod_security(spec)
    if baseline.has_writable_root(spec):
        left.append("has a writable root")
    if baseline.mounts_forbidden_token(spec, cluster):
        left.append("mounts a token, which needs cluster.token: true or its audience in token_audiences")
    if left:
        raise CageError(f"This pod can't be hardened: it {', '.join(left)}", "remove that from its spec")
    return spec


def pod_in(item: Any) -> Object | None:
    """A Pod itself, or an object's template of one."""
    pods = (dig(item, *path) for path in _TEMPLATES)
    return next((pod for pod in pods if isinstance(dig(pod, "spec", "containers"), list)), None)


def _may_select(item: Object, label: str, value: str) -> bool:
    """Whether the object's own selector, which may be a plain mapping, can match pods with that label."""
    selector = dig(item, "spec", "selector") or {}
    terms = [term for term in dig(selector, "matchExpressions") or () if term["key"] == label]
    wanted = dig(selector, "matchLabels", label) or dig(selector, label) or value
    return wanted == value and selects({"matchExpressions": terms}, {label: value})


def harden_any(
    item: Any, cluster: Cluster, facts: Facts, runtime_class: str | None, egress: Sequence[Destination] = ()
) -> Object:
    """Harden a bare spec, or the pod or pod template in a whole object."""
    resources = Record(Resources).parse({}, Place(None, "resources", []))

    def hardened(spec: Object) -> Object:
        # With no class named in the policy, the cluster's may be any of that kind, and the pod may know which.
        own = spec.get("runtimeClassName") or ""
        keep = (
            runtime_class
            and not (cluster.runtime_class or cluster.runtime_handler)
            and family_of(own) == cluster.isolation
        )
        spec = harden(spec, cluster, facts, own if keep else runtime_class, resources)
        gateway.route_through(spec, cluster, egress)
        return spec

    if isinstance(dig(item, "containers"), list):
        return hardened(item)
    result: Object = copy.deepcopy(item)
    pod = pod_in(result)
    if not pod:
        raise CageError("The input has no list of containers", "pass a pod spec, or an object that has one")
    pod["spec"] = hardened(pod["spec"])
    clash = [name for name, value in cluster.selector.items() if not _may_select(result, name, value)]
    if clash:
        what = f"The object's own selector needs another value for the team's label {clash[0]}"
        raise CageError(what, "select by another label")
    _section(_section(pod, "metadata"), "labels").update(cluster.selector)
    annotations = pod["metadata"].get("annotations") or {}
    for name in [name for name, value in annotations.items() if turns_apparmor_off(name, value)]:
        del annotations[name]
    if result.get("kind") == "SandboxTemplate":
        result["spec"]["networkPolicyManagement"] = "Unmanaged"
    return result
