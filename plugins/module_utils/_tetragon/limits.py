"""What Tetragon refuses to load although its CRD accepts it, and what a node can hold."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterator

from .._manifests.objects import Object
from .._policy.limits import LARGEST_POLICY
from .._policy.problems import CageError

MOST_SELECTORS = MOST_CONDITIONS = 5
LONGEST_VALUE = {"Prefix": 256, "Postfix": 127}  # bytes; a Prefix of 256 loads and never matches
# Every node loads every pod-scoped policy of the cluster.
MOST_POLICIES = 128
MOST_OVERRIDING = 38  # on one security_* function


def hooks_of(policy: Object) -> list[Object]:
    return (policy.get("spec") or {}).get("kprobes") or []


def actions_of(policy: Object) -> set[str]:
    selectors = (selector for hook in hooks_of(policy) for selector in hook.get("selectors") or ())
    return {action["action"] for selector in selectors for action in selector.get("matchActions") or ()}


def _condition(condition: Object, types: dict[int, str]) -> Iterator[str]:
    operator, kind = condition["operator"], types.get(condition.get("index", 0))
    if kind is None:
        yield f"argument {condition.get('index')} is matched but not declared"
    if kind == "sockaddr" and operator.removeprefix("Not") in ("DAddr", "DPort"):
        yield f"{operator} doesn't apply to a sockaddr"
    for value in map(str, condition.get("values") or ()):
        if len(value.encode()) > LONGEST_VALUE.get(operator.removeprefix("Not"), 4096):
            yield f"a {operator} value is too long"
        if operator.endswith("Addr"):
            try:
                ipaddress.ip_network(value, strict=False)
            except ValueError:
                yield f"'{value}' is not an address"


def load_errors(policy: Object) -> Iterator[str]:
    for option in policy["spec"].get("options") or ():
        if option["name"] == "policy-mode" and option.get("value") not in ("monitor", "enforce"):
            yield f"'{option.get('value')}' is not a policy-mode"
    for hook in hooks_of(policy):
        selectors, types = hook.get("selectors") or [], {arg["index"]: arg["type"] for arg in hook.get("args") or ()}
        if len(selectors) > MOST_SELECTORS:
            yield f"{hook['call']} has more than {MOST_SELECTORS} selectors"
        if hook["call"] == "tcp_connect" and "Override" in actions_of({"spec": {"kprobes": [hook]}}):
            yield "tcp_connect can't be overridden"
        for conditions in (selector.get("matchArgs") or [] for selector in selectors):
            if len(conditions) > MOST_CONDITIONS:
                yield f"a selector has more than {MOST_CONDITIONS} matchArgs"
            for condition in conditions:
                yield from _condition(condition, types)


def require_storable(policy: Object) -> None:
    size = len(json.dumps(policy, separators=(",", ":")))
    if size > LARGEST_POLICY:
        raise CageError(
            f"its egress makes a TracingPolicy of {size:,} bytes, and {LARGEST_POLICY:,} can be stored. "
            "Fix: list fewer single addresses inside a range that has other ports, or split the team"
        )
