"""The ValidatingAdmissionPolicy for what Pod Security doesn't check.

An update is judged only by what it changes. Otherwise a pod that predates the policy could never lose its
finalizers or report its status.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from .._controls.trials import Control
from .._policy.cluster import Cluster
from .objects import ADMISSION_BINDING, ADMISSION_POLICY, Object, Owner, name_of

_CONTAINERS = (
    "oldObject == null ? dyn(object.spec.containers + object.spec.?initContainers.orValue([])) : "
    "object.spec.?ephemeralContainers.orValue([])"
    ".filter(c, !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name))"
)
_WRITABLE = "variables.added.filter(c, !c.?securityContext.?readOnlyRootFilesystem.orValue(false)).map(c, c.name)"
_TOKEN = (
    "object.spec.?volumes.orValue([])"
    ".exists(v, v.?projected.?sources.orValue([]).exists(source, has(source.serviceAccountToken){}))"
)


def policy_name(namespace: str) -> str:
    return f"agentcage-{namespace}"


def guarded_namespace(item: Object) -> str:
    """The namespace that a team's admission policy, or its binding, is for."""
    return name_of(item).removeprefix(policy_name(""))


def _rule(expression: str, message: str) -> Object:
    return {"expression": expression, "message": message, "reason": "Forbidden"}


def rules(cluster: Cluster, runtime_class: str | None) -> Iterator[tuple[Control, Object]]:
    """Each validation, with the control that it serves."""
    advice = "securityContext.readOnlyRootFilesystem: true, and mount an emptyDir wherever it must write"
    named = {"messageExpression": f"'on container ' + variables.writable.join(', ') + ', set {advice}'"}
    yield "filesystem", {**_rule("size(variables.writable) == 0", f"on each container, set {advice}"), **named}
    for name, value in cluster.selector.items():
        carries = f".metadata.?labels[?{json.dumps(name)}] == optional.of({json.dumps(value)})"
        message = f'give the pod the label {name}: "{value}" and keep it there; Tetragon finds agents by it'
        yield "visibility", _rule(f"object{carries} || (oldObject != null && !(oldObject{carries}))", message)
    if runtime_class:
        named_class = f"object.spec.?runtimeClassName == optional.of({json.dumps(runtime_class)})"
        message = f"set spec.runtimeClassName: {runtime_class}; this team's pods run under {cluster.isolation}"
        yield "kernel", _rule(f"oldObject != null || {named_class}", message)
    if not cluster.token:
        message = "set spec.automountServiceAccountToken: false and mount no token, or ask for cluster.token: true"
        listed = json.dumps(list(cluster.token_audiences))
        unlisted = (
            f' && !(source.serviceAccountToken.?audience.orValue("") in {listed})' if cluster.token_audiences else ""
        )
        yield "secrets", _rule(f"oldObject != null || !{_TOKEN.format(unlisted)}", message)


def render(owner: Owner, cluster: Cluster, runtime_class: str | None) -> list[Object]:
    name = policy_name(cluster.namespace)
    pods = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE", "UPDATE"],
        # Labels can be written through the status too.
        "resources": ["pods", "pods/ephemeralcontainers", "pods/status"],
        "scope": "*",
    }
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}},
            "objectSelector": {},
            "resourceRules": [pods],
        },
        "variables": [
            {"name": "added", "expression": _CONTAINERS},
            {"name": "writable", "expression": _WRITABLE},
        ],
        "validations": [rule for _, rule in rules(cluster, runtime_class)],
    }
    binding = {"policyName": name, "validationActions": ["Warn", "Audit"] if cluster.adopt else ["Deny"]}
    return [owner.make(ADMISSION_POLICY, name, spec=policy), owner.make(ADMISSION_BINDING, name, spec=binding)]


def demanded_class(policy: Object) -> str | None:
    """The RuntimeClass that a policy of ours requires."""
    rules = " ".join(rule["expression"] for rule in policy["spec"].get("validations") or ())
    found = re.search(r'runtimeClassName == optional.of\("([^"]+)"', rules)
    return found[1] if found else None
