"""A cluster whose nodes really run pods, under runc and gVisor. It doesn't enforce NetworkPolicy. Needs root."""

from __future__ import annotations

import json
import socket
import sys
from pathlib import Path

from . import programs
from .control_plane import ControlPlane
from .processes import spawn, wait_for

IMAGE = "test.example/box:1"


def start(folder: Path, crds: Path | None, count: int = 1) -> ControlPlane:
    """The control plane runs in the nodes' network namespace, and a relay brings its port to our loopback."""
    node = ControlPlane(folder).nodes
    node.boot("node", {}, {programs.servers().parent: "/opt/kubernetes"})
    inside = ["nsenter", "--net", f"--target={node.pid}"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        relay = [sys.executable, Path(__file__).with_name("relay.py"), listener.fileno(), port]
        spawn(node.folder, "relay", [*inside, *relay], pass_fds=[listener.fileno()])
    cluster = ControlPlane(folder).start(crds, inside=inside, port=port)

    kubeconfig = json.loads(cluster.kubeconfig.read_text())
    kubeconfig["clusters"][0]["cluster"]["certificate-authority"] = "/etc/ca.crt"
    node.write("/etc/ca.crt", (folder / "ca.crt").read_text())
    node.write("/etc/kubeconfig", json.dumps(kubeconfig))
    for number in range(1, count + 1):
        node.run(f"setsid unshare --mount start-node {number} </dev/null >/srv/node{number}.log 2>&1 &")

    def ready() -> bool:
        return (
            sum(
                not item["spec"].get("taints")
                for item in json.loads(cluster.kubectl("get", "nodes", "-o", "json"))["items"]
            )
            == count
        )

    wait_for("the nodes", ready, log=node.folder / "upper/srv/node1.log")
    return cluster
