"""A cluster whose nodes really run pods, under runc and gVisor. Needs root.

The nodes share one network namespace, and so one kube-proxy and one kube-router, which covers the first node's pods.
"""

from __future__ import annotations

import subprocess
from pathlib import Path

from . import internet, pod_network
from .control_plane import ControlPlane
from .pod_network import IMAGE as IMAGE
from .processes import wait_for


def address(number: int) -> str:
    return f"172.30.0.{number}"


def start(folder: Path, crds: Path | None, count: int = 1, *, dual_stack: bool = False) -> ControlPlane:
    """With `dual_stack` pods have IPv6 too, which kube-router leaves open."""
    machine = ControlPlane(folder).nodes
    machine.boot("node", {}, pod_network.shares())
    cluster = ControlPlane(folder).start(crds, network_of=machine.pid, address=address(1))
    machine.write("/etc/kubeconfig", cluster.kubeconfig_for_nodes("127.0.0.1"))

    def in_background(name: str, command: str) -> None:
        machine.run(f"setsid {command} </dev/null >/srv/{name}.log 2>&1 &")

    for number in range(1, count + 1):
        ranges = pod_network.pod_ranges(number, dual_stack=dual_stack)
        pod_network.register(cluster, number, ranges)
        machine.write(f"/etc/node{number}.conflist", pod_network.cni_settings(number, ranges))
        in_background(f"node{number}", f"unshare --mount start-node {number} {address(number)}")

    def ready() -> bool:
        return not any(item["spec"].get("taints") for item in cluster.get("nodes")["items"])

    wait_for("the nodes", ready, log=machine.folder / "upper/srv/node1.log")
    in_background("kube-proxy", pod_network.KUBE_PROXY)
    pod_network.start(cluster, internet.HOSTS)
    return cluster


def load_image(cluster: ControlPlane, archive: Path) -> None:
    """Into a cluster of one node."""
    load = "ctr --namespace k8s.io images import --snapshotter native -"
    script = f"busybox nsenter -m -t $(busybox pidof containerd) {load} >/dev/null"
    with archive.open("rb") as stream:
        subprocess.run(
            ["nsenter", "--all", f"--target={cluster.nodes.pid}", "sh", "-c", script], stdin=stream, check=True
        )
