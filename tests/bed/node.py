"""A one-node cluster that really runs pods, under runc and gVisor. It doesn't enforce NetworkPolicy. Needs root."""

from __future__ import annotations

import json
import socket
import sys
from pathlib import Path

from . import programs
from .control_plane import ControlPlane
from .machine import Machine
from .processes import spawn, wait_for

IMAGE = "test.example/box:1"


def start(folder: Path, crds: Path | None) -> ControlPlane:
    """The control plane runs in the node's network namespace, and a relay brings its port to our loopback."""
    node = Machine(folder.with_name(f"{folder.name}-node"))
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
    node.run("cat >/etc/kubeconfig.new && mv /etc/kubeconfig.new /etc/kubeconfig", send=json.dumps(kubeconfig))

    def ready() -> bool:
        found = cluster.get("node", node.name)
        return bool(found) and not found["spec"].get("taints")

    wait_for("the node", ready, log=node.folder / "init.log")
    return cluster
