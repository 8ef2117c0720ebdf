"""Gives a bed's pods DNS, and a stand-in for a CNI that enforces NetworkPolicy.

What the tests' own evaluator refuses becomes a blackhole rule in the sending pod, so the packets really are dropped.
"""

import contextlib
import itertools
import sys
import threading
from pathlib import Path

from tests.network_judge import Peer, passes

from .control_plane import ControlPlane
from .machine import Machine
from .processes import spawn

RESOLVER = "10.42.1.1"
_TCP_PORTS = (53, 18080, 28443)


def start_dns(cluster: ControlPlane) -> None:
    inside = ["nsenter", "--net", f"--target={cluster.nodes.pid}"]
    spawn(cluster.nodes.folder, "resolver", [*inside, sys.executable, Path(__file__).with_name("resolver.py")])


def _rules(items: list[dict]) -> dict[str, list[str]]:
    policies = [item for item in items if item["kind"] == "NetworkPolicy"]
    pods = [
        Peer(item["status"]["podIP"], item["metadata"]["namespace"], item["metadata"].get("labels", {}))
        for item in items
        if item["kind"] == "Pod" and "podIP" in item["status"]
    ]
    flows = [(*pair, port, "TCP") for pair in itertools.permutations(pods, 2) for port in _TCP_PORTS]
    rules = {}
    for source, target, port, protocol in (*flows, *((pod, Peer(RESOLVER), 53, "UDP") for pod in pods)):
        if not passes(policies, source, target, port, protocol):
            rule = f"to {target.address} ipproto {protocol.lower()} dport {port} blackhole"
            rules.setdefault(source.address, []).append(rule)
    return rules


def _apply(nodes: Machine, address: str, rules: list[str]) -> bool:
    pid = f"$(grep -l -e '-- {address}$' /proc/[0-9]*/net/fib_trie | head -n 1 | cut -d/ -f3)"
    return not nodes.attempt(
        f"nsenter --net -t {pid} ip -batch -", send="".join(f"rule add {r}\n" for r in rules)
    ).returncode


@contextlib.contextmanager
def enforcing(cluster: ControlPlane):
    """Rules are only ever added, which is enough for pods that live for one run."""
    stopped, done = threading.Event(), set()

    def follow():
        while not stopped.wait(0.3):
            for address, rules in _rules(cluster.get("pods,networkpolicies", "-A")["items"]).items():
                new = [rule for rule in rules if (address, rule) not in done]
                if new and _apply(cluster.nodes, address, new):
                    done.update((address, rule) for rule in new)

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
