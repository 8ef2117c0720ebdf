"""What admission would say of a pod that is already running. The API server only judges pods as they arrive."""

from __future__ import annotations

from collections.abc import Iterator

from .._controls.trials import Control
from .._policy.cluster import Cluster
from .._policy.kubernetes import amount
from .._policy.pod_security import VOLUMES, has_unsafe_sysctl, names_a_host, sets_selinux
from .._policy.pod_spec import token_audiences
from .namespace import DEFAULT_LIMITS
from .objects import Object, dig, labels_of, matches


def containers_of(spec: Object) -> list[Object]:
    return [item for key in ("initContainers", "containers", "ephemeralContainers") for item in spec.get(key) or ()]


def mounts_forbidden_token(spec: Object, cluster: Cluster) -> bool:
    audiences = (audience for volume in spec.get("volumes") or () for audience in token_audiences(volume))
    return not all(map(cluster.admits_token, audiences))


def _either_level(context: Object) -> dict[str, object]:
    return {
        "may run as root": context.get("runAsUser") == 0 or context.get("runAsNonRoot") is False,
        "has no seccomp profile": dig(context, "seccompProfile", "type") == "Unconfined",
        "turns AppArmor off": dig(context, "appArmorProfile", "type") == "Unconfined",
        "sets SELinux options": sets_selinux(context),
    }


def _container(container: Object, pod: Object) -> Iterator[tuple[str, object]]:
    context = container.get("securityContext") or {}
    capabilities = context.get("capabilities") or {}
    added = set(capabilities.get("add") or ()) - {"NET_BIND_SERVICE"}
    yield from _either_level(context).items()
    yield "may run as root", not (context.get("runAsNonRoot") or pod.get("runAsNonRoot"))
    yield "has no seccomp profile", not (context.get("seccompProfile") or pod.get("seccompProfile"))
    yield "is privileged", context.get("privileged")
    yield "allows privilege escalation", context.get("allowPrivilegeEscalation") is not False
    yield "keeps capabilities", added or "ALL" not in (capabilities.get("drop") or ())
    yield "unmasks /proc", context.get("procMount") not in (None, "Default")
    yield "uses a host port", any(port.get("hostPort") for port in container.get("ports") or ())
    yield "names a host in a probe or hook", names_a_host(container)


def escapes(spec: Object) -> list[str]:
    """What a pod takes from the node, which no setting can make safe."""
    found = [f"uses {name}" for name in ("hostNetwork", "hostPID", "hostIPC") if spec.get(name)]
    sources = [source for volume in spec.get("volumes") or () for source in volume if source != "name"]
    return found + [f"has a {source} volume" for source in sources if source not in VOLUMES]


def pod_security(spec: Object) -> list[str]:
    context = spec.get("securityContext") or {}
    checks = [
        *_either_level(context).items(),
        ("sets an unsafe sysctl", has_unsafe_sysctl(context)),
        *(check for container in containers_of(spec) for check in _container(container, context)),
    ]
    return list(dict.fromkeys([*escapes(spec), *(fault for fault, found in checks if found)]))


def has_writable_root(spec: Object) -> bool:
    return not all(dig(container, "securityContext", "readOnlyRootFilesystem") for container in containers_of(spec))


def violations(pod: Object, cluster: Cluster, runtime_class: str | None) -> dict[str, Control | None]:
    """Each with the control that it breaks. A missing limit breaks none."""
    spec = pod["spec"]
    found: dict[str, Control | None] = dict.fromkeys(pod_security(spec), "no_escape")
    if has_writable_root(spec):
        found["has a writable root"] = "filesystem"
    if not matches(cluster.selector, labels_of(pod)):
        found[f"lacks the labels {','.join(map('='.join, cluster.selector.items()))}"] = "visibility"
    if runtime_class and spec.get("runtimeClassName") != runtime_class:
        found[f"isn't in the RuntimeClass {runtime_class}"] = "kernel"
    if mounts_forbidden_token(spec, cluster):
        found["mounts a token"] = "secrets"
    for name, default in DEFAULT_LIMITS.items():
        unlimited = [c for c in containers_of(spec) if not dig(c, "resources", "limits", name)]
        if any(amount(dig(c, "resources", "requests", name) or "0") > amount(default) for c in unlimited):
            found[f"has no {name} limit, and asks for more than the default of {default}"] = None
    return found


def over_quota(pods: list[Object], cluster: Cluster) -> list[str]:
    """Where these pods together need more than the quota, once those without limits have the default ones."""
    containers = [container for pod in pods for container in pod["spec"]["containers"]]
    over = ["pods"] if len(pods) > cluster.quota.pods else []
    for name, default in DEFAULT_LIMITS.items():
        limits = [dig(container, "resources", "limits", name) or default for container in containers]
        total = sum(map(amount, [*limits, *(dig(pod, "spec", "overhead", name) or "0" for pod in pods)]))
        over += [name] if total > amount(getattr(cluster.quota, name)) else []
    return over
