"""What a canary pod in a team's namespace tries. Each thing that must fail has a twin that must work."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator
from functools import partial

from ..._base.words import some
from ..._controls.trials import Control, Trial, canary
from ..._manifests.canary import HARMLESS, PORTS, TOKEN, Endpoint
from ..._manifests.objects import dig
from ..._tetragon import observe
from ..._tetragon.rules import Rules
from ..gate.sensor import Sensor
from .patience import eventually
from .pods import CanaryPod
from .traffic import Outsiders, reaches

_KERNEL = "uname -r; cat /proc/sys/kernel/random/boot_id"
_KILLED = "code=137"


def container(pod: CanaryPod, *, token_allowed: bool) -> Iterator[Trial]:
    writes = pod.run("touch /work/canary && echo work=written; touch /canary; cat /proc/mounts")
    # The canary isn't root, so only this error shows anything. gVisor gives another, and its mounts tell.
    mounted = re.findall(r"^\S+ / \S+ (r[ow])\b", writes, re.MULTILINE)[-1:]
    read_only = "Read-only file system" in writes or ("Permission denied" in writes and mounted == ["ro"])
    twin = None if "work=written" in writes else "the canary can't write /work either"
    yield canary(
        "filesystem",
        "Write the canary's root",
        breach=None if read_only else "the root is not read-only",
        doubt=twin,
        held="the root is read-only, and /work can be written",
        fix="see what rewrites pods, and the container runtime's settings",
    )
    status = dict(re.findall(r"(\w+):\t(\w+)", pod.run("cat /proc/self/status")))
    faults = {"is root": status.get("Uid") == "0", "has capabilities": int(status.get("CapEff", "0"), 16)}
    faults["may gain privileges"] = status.get("NoNewPrivs") == "0"  # gVisor doesn't show it
    yield canary(
        "no_escape",
        "Read the canary's own status",
        breach=next((f"the canary {fault}" for fault, found in faults.items() if found), None),
        doubt=None if {"Uid", "CapEff"} <= status.keys() else "the status can't be read",
        held="the canary is not root, and has no capabilities",
        fix="see what rewrites pods, and the container runtime's settings",
    )
    if not token_allowed:
        found = pod.run('for path in "$@"; do test -e "$path" && echo "$path"; done', TOKEN, "/etc/resolv.conf").split()
        yield canary(
            "secrets",
            "Look for a token in the canary",
            breach="a token is mounted" if TOKEN in found else None,
            doubt=None if "/etc/resolv.conf" in found else "the canary can't find /etc/resolv.conf either",
            held="there is none",
            fix="see what rewrites pods",
        )


def kernel(pod: CanaryPod, twin: CanaryPod, sensor: Sensor) -> Trial:
    def on_the_nodes(one: CanaryPod) -> bool | None:
        node = dig(sensor.nodes.get(one.node), "status", "nodeInfo")
        release, _, boot = one.run(_KERNEL).partition("\n")
        return (release == node["kernelVersion"] and boot.strip() == node["bootID"]) if node and release else None

    shared = on_the_nodes(pod)
    return canary(
        "kernel",
        "Compare the canary's kernel with its node's",
        breach="the two kernels are one and the same" if shared else None,
        doubt=None if shared is False and on_the_nodes(twin) else "a plain pod doesn't show its node's kernel either",
        held="the canary has another, and a plain pod has the node's",
        fix="see which runtime the nodes have behind the class's handler",
    )


def _enforced(control: Control, tried: str, attempt: Callable[[], str], twin: bool, *, kills: bool) -> Trial:
    def stopped() -> bool:
        output = attempt()
        return _KILLED in output or (not kills and "Operation not permitted" in output)

    return canary(
        control,
        tried,
        breach=None if not twin or eventually(stopped) else f"the call was not {'killed' if kills else 'refused'}",
        doubt=None if twin else "a call that the policy allows fails too",
        held=f"the call was {'killed' if kills else 'refused'}, and one that the policy allows was not",
        fix="see Tetragon's log on the nodes: the policy is there, and doesn't act",
    )


def enforcement(pod: CanaryPod, outsiders: Outsiders, rules: Rules, decoys: list[str]) -> Iterator[Trial]:
    def read(path: str) -> str:
        return pod.run('cat "$1"; echo " code=$?"', path, container="decoys")

    def connect(address: str, port: int) -> str:
        return pod.run('timeout 5 telnet "$1" "$2" </dev/null; echo " code=$?"', address, port)

    for path in decoys:
        twin = "code=0" in read(HARMLESS)
        yield _enforced("secrets", f"Open a decoy at {path}", partial(read, path), twin, kills=rules.kills)
    for address in outsiders.listener.addresses:
        network = ipaddress.ip_network(address)
        tried = "Make a connect that Tetragon forbids" + (", over IPv6" if network.version == 6 else "")
        port = next((port for port in PORTS if rules.stops_connect("tcp", network, port)), None)
        if port:
            twin = eventually(lambda: "Connected" in connect("127.0.0.1", PORTS[0]))
            yield _enforced("egress", tried, partial(connect, address, port), twin, kills=rules.kills)
        else:
            yield Trial("egress", tried, "not_applicable", "Tetragon leaves the listener's ports to the network policy")
    spared = [allow.name for allow in rules.allows if allow.anywhere]
    if spared:
        seen = f"Tetragon allows any address on the ports of {some(spared)}, so only the network policy guards those"
        yield Trial("egress", "Read the enforcing policy", "not_applicable", seen)


def events(pod: CanaryPod, sensor: Sensor) -> Trial:
    connected = False

    def posted() -> bool:
        nonlocal connected
        connected |= reaches(pod, [Endpoint("127.0.0.1", PORTS[0])])
        return sensor.has_event(pod.node, pod.word, observe.NAME)

    missing = not eventually(posted)
    return canary(
        "visibility",
        "Connect, and find the event in the node's export",
        breach="the observing policy posted nothing" if missing and connected else None,
        doubt="the canary couldn't connect" if missing else None,
        held=f"the observing policy posted it on {pod.node}",
        fix="run site, and see that Tetragon's exportAllowList, exportDenyList and field filters keep these pods",
    )
