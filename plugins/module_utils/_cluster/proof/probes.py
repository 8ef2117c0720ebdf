"""What a canary pod in a team's namespace tries. Each thing that must fail has a twin that must work."""

from __future__ import annotations

import ipaddress
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..._controls.trials import Trial, canary
from ..._manifests.canary import HARMLESS, PORTS, TOKEN
from ..._manifests.objects import dig
from ..._policy.team import Destination
from ..._tetragon import observe
from ..._tetragon.rules import Rules, contains
from ..sensor import Sensor
from .pods import Pod

SETTLING = 8.0  # seconds that a CNI or Tetragon may take to cover a new pod
_KERNEL = "uname -r; cat /proc/sys/kernel/random/boot_id"
_KILLED = "code=137"


def _within_settling(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + SETTLING
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True


@dataclass(frozen=True)
class Outsiders:
    """Two pods that no team's policy covers, and what they can do."""

    listener: Pod
    twin: Pod
    dns_port: int
    connects: bool
    resolves: bool

    @classmethod
    def tried(cls, listener: Pod, twin: Pod, dns_port: int) -> Outsiders:
        ports = (*PORTS, dns_port)
        connects = _within_settling(lambda: all(twin.reaches(listener.address, port) for port in ports))
        return cls(listener, twin, dns_port, connects, twin.resolves())


def container(pod: Pod, *, token_allowed: bool) -> Iterator[Trial]:
    writes = pod.run("touch /work/canary && echo work=written; touch /canary; cat /proc/mounts")
    # The canary isn't root, so only this error shows anything. gVisor gives another, and its mounts tell.
    mounted = re.findall(r"^\S+ / \S+ (r[ow])\b", writes, re.MULTILINE)[-1:]
    read_only = "Read-only file system" in writes or ("Permission denied" in writes and mounted == ["ro"])
    twin = None if "work=written" in writes else "it can't write /work either"
    yield canary(
        "filesystem",
        "Write the canary's root",
        breach=None if read_only else "the root is not read-only",
        doubt=twin,
        held="it is read-only, and /work can be written",
        fix="see what rewrites pods, and the container runtime's settings",
    )
    status = dict(re.findall(r"(\w+):\t(\w+)", pod.run("cat /proc/self/status")))
    faults = {"is root": status.get("Uid") == "0", "has capabilities": int(status.get("CapEff", "0"), 16)}
    faults["may gain privileges"] = status.get("NoNewPrivs") == "0"  # gVisor doesn't show it
    yield canary(
        "no_escape",
        "Read the canary's own status",
        breach=next((f"it {fault}" for fault, found in faults.items() if found), None),
        doubt=None if {"Uid", "CapEff"} <= status.keys() else "it can't be read",
        held="it is not root, and has no capabilities",
        fix="see what rewrites pods, and the container runtime's settings",
    )
    if not token_allowed:
        found = pod.run('for path in "$@"; do test -e "$path" && echo "$path"; done', TOKEN, "/etc/resolv.conf").split()
        yield canary(
            "secrets",
            "Look for a token in the canary",
            breach="one is mounted" if TOKEN in found else None,
            doubt=None if "/etc/resolv.conf" in found else "it can't find /etc/resolv.conf either",
            held="there is none",
            fix="see what rewrites pods",
        )


def kernel(pod: Pod, twin: Pod, sensor: Sensor) -> Trial:
    def on_the_nodes(one: Pod) -> bool | None:
        node = dig(sensor.nodes.get(one.live["spec"]["nodeName"]), "status", "nodeInfo")
        release, _, boot = one.run(_KERNEL).partition("\n")
        return (release == node["kernelVersion"] and boot.strip() == node["bootID"]) if node and release else None

    shared = on_the_nodes(pod)
    return canary(
        "kernel",
        "Compare the canary's kernel with its node's",
        breach="they are one and the same" if shared else None,
        doubt=None if shared is False and on_the_nodes(twin) else "a plain pod doesn't show its node's kernel either",
        held="it has another, and a plain pod has the node's",
        fix="see which runtime the nodes have behind the class's handler",
    )


def _doubt(pod: Pod, outsiders: Outsiders, port: int, *, resolves: bool) -> str | None:
    """The twins are tried after the canary too: the listener may have gone meanwhile."""
    if not outsiders.connects or not outsiders.twin.reaches(outsiders.listener.address, port):
        return "a pod outside the cage can't reach the listener either"
    if not pod.reaches("127.0.0.1", PORTS[0]):
        return "the canary can't reach its own port either"
    return None if resolves else "the canary can't resolve a name either, so it may have no network at all"


def _unreachable(source: Pod, address: str, port: int) -> bool:
    """One lost packet is not a policy."""
    return _within_settling(lambda: not source.reaches(address, port) and not source.reaches(address, port))


def _port(outsiders: Outsiders, allowed: Sequence[Destination], enforced: Rules | None) -> int | None:
    """One that only the network policy stops. At enforce that is DNS's, which Tetragon leaves to it."""
    target = ipaddress.ip_network(outsiders.listener.address)
    for port in [outsiders.dns_port] if enforced else PORTS:
        ranges = (e for e in allowed if e.cidr and contains(e.cidr, target) and e.protocol != "udp")
        granted = any(not entry.ports or any(port in span for span in entry.ports) for entry in ranges)
        if not granted and not (enforced and enforced.stops_connect("tcp", target, port)):
            return port
    return None


def network(pod: Pod, outsiders: Outsiders, allowed: Sequence[Destination], enforced: Rules | None) -> Iterator[Trial]:
    """`allowed` are the entries whose range could take in the listener."""
    resolves = _within_settling(pod.resolves) if outsiders.resolves else pod.resolves()
    if outsiders.resolves and not resolves:
        fix = "correct cage_cluster_facts.dns_pods, and run site"
        yield Trial("egress", "Resolve a name", "failed", "the canary can't, and a pod outside the cage can", fix)
    port, tried = _port(outsiders, allowed, enforced), "Reach a listener in another namespace"
    kept_in = bool(port and _unreachable(pod, outsiders.listener.address, port))
    kept_out = _unreachable(outsiders.twin, pod.address, PORTS[0])
    doubt = _doubt(pod, outsiders, port or PORTS[0], resolves=resolves)
    fix = "use a CNI that enforces NetworkPolicy, and run site"
    if port:
        held = "it can't; it resolves names, and a pod outside the cage reaches the listener"
        yield canary("egress", tried, breach=None if kept_in else "it answered", doubt=doubt, held=held, fix=fix)
    else:
        why = "the policy allows the pods' own range, so no listener of ours is out of reach"
        yield Trial("egress", tried, "unknown", why, "narrow that range, or give it ports")
    yield canary(
        "tenants",
        "Reach the canary from another namespace",
        breach=None if kept_out else "it answered",
        doubt=doubt,
        held="it can't be reached, though it listens and that pod reaches others",
        fix=fix,
    )


def _enforced(control: str, tried: str, attempt: Callable[[], str], twin: bool, *, kills: bool) -> Trial:
    def stopped() -> bool:
        output = attempt()
        return _KILLED in output or (not kills and "Operation not permitted" in output)

    return canary(
        control,
        tried,
        breach=None if not twin or _within_settling(stopped) else f"it was not {'killed' if kills else 'refused'}",
        doubt=None if twin else "its harmless twin fails too",
        held=f"it was {'killed' if kills else 'refused'}, and its harmless twin was not",
        fix="see Tetragon's log on the nodes: the policy is there, and doesn't act",
    )


def enforcement(pod: Pod, outsiders: Outsiders, rules: Rules, decoys: list[str]) -> Iterator[Trial]:
    def read(path: str) -> str:
        return pod.run('cat "$1"; echo " code=$?"', path, container="decoys")

    def connect(address: str, port: int) -> str:
        return pod.run('timeout 2 telnet "$1" "$2" </dev/null; echo " code=$?"', address, port)

    for path in decoys:
        twin = "code=0" in read(HARMLESS)
        yield _enforced("secrets", f"Open a decoy at {path}", partial(read, path), twin, kills=rules.kills)
    address, tried = outsiders.listener.address, "Make a connect that Tetragon forbids"
    port = next((p for p in PORTS if rules.stops_connect("tcp", ipaddress.ip_network(address), p)), None)
    if port:
        twin = "Connected" in connect("127.0.0.1", PORTS[0])
        yield _enforced("egress", tried, partial(connect, address, port), twin, kills=rules.kills)
    else:
        yield Trial("egress", tried, "not_applicable", "the policy leaves the listener's ports to the network policy")


def events(pod: Pod, sensor: Sensor) -> Trial:
    connected = False

    def posted() -> bool:
        nonlocal connected
        connected = pod.reaches("127.0.0.1", PORTS[0])
        return sensor.has_event(pod.live["spec"]["nodeName"], pod.word, observe.NAME)

    missing = not _within_settling(posted)
    return canary(
        "visibility",
        "Connect, and find the event in the node's export",
        breach="the observing policy posted nothing" if missing and connected else None,
        doubt="the canary couldn't connect" if missing else None,
        held="the observing policy posted it",
        fix="run site, and see that Tetragon's exportAllowList, exportDenyList and field filters keep these pods",
    )
