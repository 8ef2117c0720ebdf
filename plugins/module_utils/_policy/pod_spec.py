"""A workload's `pod`: any pod spec, less what would break the baseline. The API server checks the rest."""

from __future__ import annotations

import datetime
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base import variables
from .kinds import BAD, AsTyped, Kind, Place, describe
from .pod_security import VOLUMES, has_unsafe_sysctl, names_a_host, sets_selinux

CONTAINER_LISTS = ("initContainers", "containers")
_TEXT_KEYS = ("value", "values", "command", "args", "nodeSelector", "matchLabels", "limits", "requests")
_NOT_HERE = {
    "runtimeClassName": "set cluster.isolation or cluster.runtime_class",
    "ephemeralContainers": "use kubectl debug",
    **dict.fromkeys(("spec", "metadata"), "give only the spec's own keys, and labels and annotations beside pod"),
}
# Values of a securityContext that the baseline forbids.
_FORBIDDEN = {
    **dict.fromkeys(("privileged", "allowPrivilegeEscalation"), True),
    **dict.fromkeys(("readOnlyRootFilesystem", "runAsNonRoot"), False),
    **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), 0),
    **{name: {"type": "Unconfined"} for name in ("seccompProfile", "appArmorProfile")},
    "procMount": "Unmasked",
}
_NEEDED = {"env": ("name",), "volumeMounts": ("name", "mountPath"), "ports": ("containerPort",)}
_SIDES = ("limits", "requests")
_Refusal = tuple[str, str, str]  # the key's path, what is wrong, and the fix
_BREAKS, _REMOVE = "this would break the pod baseline", "remove it"


@dataclass(frozen=True)
class PodSpec:
    text: str  # JSON, so that the policy's values stay frozen

    def plain(self) -> dict[str, Any]:
        spec: dict[str, Any] = json.loads(self.text)
        return spec

    @property
    def audiences(self) -> list[str]:
        """Of the tokens that it mounts. One for the API server has none."""
        spec = self.plain()
        projected = [audience for volume in spec.get("volumes", ()) for audience in token_audiences(volume)]
        return [*projected, ""] if spec.get("automountServiceAccountToken") else projected


def token_audiences(volume: Mapping[str, Any]) -> list[str]:
    sources = (volume.get("projected") or {}).get("sources") or ()
    return [(one["serviceAccountToken"] or {}).get("audience") or "" for one in sources if "serviceAccountToken" in one]


def _as_kubernetes_reads(value: Any, *, is_text: bool = False) -> Any:
    """Where Kubernetes takes only text, a word stays as it was typed. Elsewhere `0400` is a number, and `no` false."""
    if isinstance(value, Mapping):
        kept = ((str(name), item) for name, item in value.items() if item is not None or name == "emptyDir")
        return {
            name: _as_kubernetes_reads({} if item is None else item, is_text=is_text or name in _TEXT_KEYS)
            for name, item in kept
        }
    if isinstance(value, (list, tuple)):
        return [_as_kubernetes_reads(item, is_text=is_text) for item in value]
    if is_text or isinstance(value, datetime.date):
        return str(value).lower() if isinstance(value, bool) else str(value)
    return _as_kubernetes_reads(value.read_as) if isinstance(value, AsTyped) else value


def _of_context(path: str, context: Mapping[str, Any]) -> Iterator[_Refusal]:
    keys = [name for name, bad in _FORBIDDEN.items() if context.get(name) == bad]
    keys += ["capabilities.add"] if context.get("capabilities", {}).get("add") else []
    keys += ["sysctls"] if has_unsafe_sysctl(context) else []
    keys += ["seLinuxOptions"] if sets_selinux(context) else []
    yield from ((f"{path}securityContext.{key}", _BREAKS, _REMOVE) for key in keys)


def _of_container(path: str, container: Mapping[str, Any]) -> Iterator[_Refusal]:
    yield from _of_context(f"{path}.", container.get("securityContext", {}))
    if "name" not in container or (container["name"] != "agent" and "image" not in container):
        yield path, "a container needs a name and an image", "add them, or name it agent to add to the workload's own"
    if any(port.get("hostPort") for port in container.get("ports", ())):
        yield f"{path}.ports", "a hostPort would break the pod baseline", "use the workload's ports"
    if names_a_host(container):
        yield path, "a host in a probe or a hook would break the pod baseline", _REMOVE
    for key, needed in _NEEDED.items():
        for index, item in enumerate(container.get(key, ())):
            lacking = " and ".join(name for name in needed if not item.get(name))
            yield from [(f"{path}.{key}[{index}]", f"this lacks {lacking}", "add that")] if lacking else ()
    if not all(isinstance(amounts, Mapping) for amounts in map(container.get("resources", {}).get, _SIDES) if amounts):
        yield f"{path}.resources", "limits and requests are mappings", "write them as limits: {cpu: 2}"
    for variable in container.get("env", ()):
        if variable.keys() >= {"name", "value"} and variables.is_secret(variable["name"], variable["value"]):
            yield f"{path}.env", f"the value of {variable['name']} looks like a secret", "use valueFrom.secretKeyRef"


def _refusals(spec: Mapping[str, Any]) -> Iterator[_Refusal]:
    yield from ((name, _BREAKS, _REMOVE) for name in ("hostNetwork", "hostPID", "hostIPC") if spec.get(name))
    yield from ((name, "this can't be set here", fix) for name, fix in _NOT_HERE.items() if name in spec)
    yield from _of_context("", spec.get("securityContext", {}))
    for key in CONTAINER_LISTS:
        for index, container in enumerate(spec.get(key, ())):
            yield from _of_container(f"{key}[{index}]", container)
    for index, volume in enumerate(spec.get("volumes", ())):
        token_audiences(volume)
        if "name" not in volume:
            yield f"volumes[{index}]", "the volume has no name", "give it one"
        for source in volume.keys() - {"name", *VOLUMES}:
            yield f"volumes[{index}].{source}", _BREAKS, f"use one of {', '.join(VOLUMES)}"


class PodSpecKind(Kind):
    label = "pod spec"

    def read(self, raw: Any, place: Place) -> Any:
        if not isinstance(raw, Mapping):
            return place.report(f"expected a pod spec, got {describe(raw)}", "write it as {tolerations: [...]}")
        spec = _as_kubernetes_reads(raw)
        try:
            refusals = list(_refusals(spec))
        except (AttributeError, KeyError, TypeError):
            return place.report("this is not laid out as a pod spec", "compare it with: kubectl explain pod.spec")
        for path, what, fix in refusals:
            place.at(path).report(what, fix)
        return BAD if refusals else PodSpec(json.dumps(spec, sort_keys=True))
