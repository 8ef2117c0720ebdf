"""What a policy that someone wrote by hand misses, and what good work it would kill."""

from __future__ import annotations

from collections.abc import Iterator

from .._manifests.objects import Object
from .._policy.problems import CageError
from .limits import actions_of
from .observe import FILE_OPEN, SOCKET_CONNECT, TCP_CONNECT
from .rules import TOKEN_FOLDERS, Rules
from .verdict import check_modelled, matching, verdict

_ENFORCING = {"Sigkill", "Signal", "Override", "NotifyEnforcer", "Set"}


def may_enforce(policy: Object) -> bool:
    """Hooks of other kinds than kprobes aren't read, so they count as enforcing."""
    others = policy["spec"].keys() - {"kprobes", "podSelector", "containerSelector", "options"}
    return bool(actions_of(policy) & _ENFORCING or any(policy["spec"][name] for name in others))


def _events(rules: Rules, what: str, port: int = 0, protocol: str = "TCP") -> list[Object]:
    """The events of opening a path, or of connecting to an address."""
    if what.startswith("/"):
        calls: dict[str, list[Object]] = {FILE_OPEN: [{"file_arg": {"path": what}}]}
    else:
        family = "AF_INET6" if ":" in what else "AF_INET"
        sock = {
            "sock_arg": {
                "family": family,
                "protocol": f"IPPROTO_{protocol}",
                "saddr": what,
                "daddr": what,
                "dport": port,
            }
        }
        calls = {SOCKET_CONNECT: [sock, {"sockaddr_arg": {"family": family, "addr": what, "port": port}}]}
        calls.update({TCP_CONNECT: [sock]} if protocol == "TCP" else {})
    process = {"binary": "/bin/agent", "pod": {"namespace": rules.namespace, "pod_labels": rules.selector}}
    return [
        {"process_kprobe": {"process": process, "function_name": name, "args": args}} for name, args in calls.items()
    ]


def _good_work(rules: Rules) -> Iterator[tuple[str, list[Object]]]:
    yield "IPv6 loopback", _events(rules, "::1", 8080)
    for allow in rules.allows[1:]:
        if allow.tcp and not allow.anywhere and allow.name != "DNS":
            address, port = str(allow.networks[0].network_address), allow.tcp[0].high
            yield allow.name, _events(rules, address, port)
            if ":" not in address:
                yield f"{allow.name} over an IPv6 socket", _events(rules, f"::ffff:{address}", port)
    for path in (secret.rstrip("/") + "-notes" for secret in rules.secrets):
        if not rules.secret_for(path):
            yield path, _events(rules, path)


def faults(policy: Object, rules: Rules) -> list[str]:
    secrets = {f"the token under {folder}": _events(rules, f"{folder}..2027_01_01/token") for folder in TOKEN_FOLDERS}
    secrets.update({path: _events(rules, path.rstrip("/") + "/key") for path in rules.secrets})
    secrets["UDP to an unlisted address"] = _events(rules, "203.0.113.250", 4444, "UDP")
    try:
        check_modelled(policy)
    except CageError as error:
        return [str(error).rstrip(".")]
    if not may_enforce(policy):
        unseen = [
            name
            for name, events in secrets.items()
            if not any(True for e in events for _ in matching(policy, e["process_kprobe"]))
        ]
        return [f"it doesn't see {', '.join(unseen)}"] if unseen else []

    def stopped(events: list[Object]) -> bool:
        return any(verdict(policy, event) != "allow" for event in events)

    missed = [name for name, events in secrets.items() if not stopped(events)]
    harmed = list(dict.fromkeys(name for name, events in _good_work(rules) if stopped(events)))
    return [
        f"it {verb} {', '.join(names)}"
        for verb, names in (("lets through", missed), ("stops good work:", harmed))
        if names
    ]
