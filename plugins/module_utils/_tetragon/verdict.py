"""What a TracingPolicy would do at the hook of one exported event, matching as the kernel does."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from .._manifests.objects import Object, dig, namespace_of, selects
from .._policy.problems import CageError
from .limits import hooks_of, load_errors

_STRINGS = {
    "Equal": lambda text, value: text == value,
    "Prefix": lambda text, value: text.startswith(value) and len(value.encode()) < 256,
    "Postfix": lambda text, value: text.endswith(value),
}
_SOCKET = re.compile(r"(Not)?[SD](Addr|Port)|Protocol|Family")
_ACTIONS = ("Post", "NoPost", "Sigkill", "Override")
_ARGUMENT = {"file": "file_arg", "sock": "sock_arg", "socket": "sock_arg", "sockaddr": "sockaddr_arg"}


def _unmodelled(policy: Object) -> Iterator[str]:
    spec = policy["spec"]
    yield from (f"spec.{name}" for name in spec if spec[name] and name not in ("kprobes", "podSelector", "options"))
    for hook in hooks_of(policy):
        types = {arg["index"]: arg["type"] for arg in hook.get("args") or ()}
        for selector in hook.get("selectors") or ():
            yield from (k for k in selector if selector[k] and k not in ("matchArgs", "matchBinaries", "matchActions"))
            yield from (
                f"the action {a['action']}" for a in selector.get("matchActions") or () if a["action"] not in _ACTIONS
            )
            for condition in selector.get("matchArgs") or ():
                operator, kind = condition["operator"], types.get(condition.get("index", 0))
                known = operator.removeprefix("Not") in _STRINGS if kind == "file" else _SOCKET.fullmatch(operator)
                if not known or kind not in _ARGUMENT or condition.get("args"):
                    yield f"the operator {operator} on a {kind}"
            for condition in selector.get("matchBinaries") or ():
                operator = condition["operator"]
                if operator.removeprefix("Not") not in ("In", "Prefix", "Postfix") or condition.get("followChildren"):
                    yield f"the operator {operator} on binaries"


def _string(operator: str, text: str, values: list[str]) -> bool:
    test = _STRINGS[operator.removeprefix("Not").replace("In", "Equal")]
    return any(test(text, value) for value in values) != operator.startswith("Not")


def _socket(operator: str, argument: Object, values: list[str]) -> bool:
    if operator in ("Protocol", "Family"):
        return argument.get(operator.lower()) in values
    if argument.get("family") not in ("AF_INET", "AF_INET6"):
        return False
    field = operator.removeprefix("Not").lower()
    field = field[1:] if "addr" in argument else field  # a sockaddr has one end only
    if field.endswith("port"):
        spans = [value.split(":") for value in values]
        found = any(int(span[0]) <= argument.get(field, 0) <= int(span[-1]) for span in spans)
    else:
        written = argument[field]
        # Some versions print IPv4 on an IPv6 socket as plain IPv4. It is looked up in the IPv6 table all the same.
        address = ipaddress.ip_address(
            f"::ffff:{written}" if argument["family"] == "AF_INET6" and ":" not in written else written
        )
        found = any(address in ipaddress.ip_network(value, strict=False) for value in values)
    return found != operator.startswith("Not")


def _holds(condition: Object, hook: Object, call: Object) -> bool:
    kind = next(arg["type"] for arg in hook["args"] if arg["index"] == condition.get("index", 0))
    argument = next((arg[_ARGUMENT[kind]] for arg in call.get("args") or () if _ARGUMENT[kind] in arg), None)
    if argument is None:
        raise CageError(
            f"The policy matches on a {kind}, and the event has none. Fix: use an event of a policy that posts it."
        )
    values = [str(value) for value in condition.get("values") or ()]
    if kind == "file":
        return _string(condition["operator"], argument.get("path", ""), values)
    return _socket(condition["operator"], argument, values)


def matching(policy: Object, call: Object) -> Iterator[Object]:
    """For each entry of the call's hook, the first selector that matches."""
    binary = dig(call, "process", "binary") or ""
    for hook in hooks_of(policy):
        for selector in hook.get("selectors") or [{}] if hook["call"] == call.get("function_name") else ():
            by_binary = (_string(c["operator"], binary, c["values"]) for c in selector.get("matchBinaries") or ())
            if all(by_binary) and all(_holds(condition, hook, call) for condition in selector.get("matchArgs") or ()):
                yield selector
                break


def _in_scope(policy: Object, call: Object) -> bool:
    pod, selector = dig(call, "process", "pod"), dig(policy, "spec", "podSelector")
    namespaced = policy.get("kind") != "TracingPolicy"
    if not pod:
        # runc acts in a pod's name before it is known as the pod. Only the policy's own event shows that.
        return call.get("policy_name") == dig(policy, "metadata", "name") or (not namespaced and selector is None)
    labels = {**(pod.get("pod_labels") or {}), "k8s:io.kubernetes.pod.namespace": pod.get("namespace")}
    here = not namespaced or namespace_of(policy) in (None, pod.get("namespace"))
    return here and selects(selector, labels)


def check_modelled(policy: Object) -> None:
    if not isinstance(dig(policy, "spec"), dict) or not isinstance(dig(policy, "metadata"), dict):
        raise CageError("The first argument is not a TracingPolicy. Fix: pass one manifest, as a mapping.")
    for fault in load_errors(policy):
        raise CageError(f"Tetragon would not load this policy: {fault}.")
    for feature in _unmodelled(policy):
        raise CageError(f"The policy uses {feature}, which is not modelled, so no verdict can be given.")


def verdict(policy: Object, event: Object) -> str:
    check_modelled(policy)
    call = dig(event, "process_kprobe")
    if not isinstance(call, dict):
        raise CageError("The event is not a process_kprobe event. Fix: pass one exported line, as a mapping.")
    monitors = {"name": "policy-mode", "value": "monitor"} in (policy["spec"].get("options") or ())
    if monitors or not _in_scope(policy, call):
        return "allow"
    actions = {action["action"] for found in matching(policy, call) for action in found.get("matchActions") or ()}
    return "kill" if "Sigkill" in actions else "deny" if "Override" in actions else "allow"
