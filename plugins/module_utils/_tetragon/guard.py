"""An admission rule that lets only the gate's identity put an enforcing policy in the fleet's namespaces."""

from __future__ import annotations

import json
from collections.abc import Sequence

from .._manifests.objects import ADMISSION_BINDING, ADMISSION_POLICY, FLEET, Object, Owner, digest

_HOOKS = ("kprobes", "tracepoints", "lsmhooks", "uprobes", "usdts", "fentries")
_HARMLESS = ["Post", "NoPost"]  # any other action, a future one too, counts as enforcing


def render(fleet: str, identities: Sequence[str]) -> list[Object]:
    """Deletes are not matched, so a rollback is never in its way."""
    hooks = " + ".join(f"variables.spec.?{name}.orValue([])" for name in _HOOKS)
    acts = " || ".join(
        f"s.?{name}.orValue([]).exists(a, !(a.action in {json.dumps(_HARMLESS)}))"
        for name in ("matchActions", "matchReturnActions")
    )
    in_hooks = f"({hooks}).exists(h, h.?selectors.orValue([]).exists(s, {acts}))"
    in_macros = f"variables.macros.map(name, variables.macros[name]).exists(s, {acts})"
    resource = {"apiGroups": ["cilium.io"], "apiVersions": ["*"], "resources": ["tracingpoliciesnamespaced"]}
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {"matchLabels": {FLEET: fleet}},
            "objectSelector": {},
            "resourceRules": [{**resource, "operations": ["CREATE", "UPDATE"], "scope": "*"}],
        },
        "variables": [
            {"name": "spec", "expression": "dyn(object.spec)"},
            {"name": "macros", "expression": "dyn(variables.spec.?selectorsMacros.orValue({}))"},
        ],
        "validations": [
            {
                "expression": f"request.userInfo.username in {json.dumps(list(identities))} || "
                f"has(object.metadata.deletionTimestamp) || !({in_hooks} || {in_macros})",
                "message": "only agentcage's gate may enforce here: set cluster.stage in the inventory, and promote",
                "reason": "Forbidden",
            }
        ],
    }
    owner, name = Owner(fleet), f"agentcage.gate-{digest(fleet)[:8]}"
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [owner.make(ADMISSION_POLICY, name, spec=policy), owner.make(ADMISSION_BINDING, name, spec=binding)]
