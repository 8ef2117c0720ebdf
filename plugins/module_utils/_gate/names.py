"""What the cluster calls an address, and the `egress` line that would allow it."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Sequence

from .._manifests.objects import Object, dig, is_running, labels_of, matches, name_of, namespace_of
from .._policy.facts import Facts
from .._policy.floor import METADATA_ADDRESSES
from .._policy.network import Network, overlaps

_STABLE_LABELS = ("app.kubernetes.io/name", "app", "k8s-app")


class Names:
    def __init__(
        self, facts: Facts, services: Sequence[Object], pods: Sequence[Object], nodes: Sequence[Object]
    ) -> None:
        self.facts, self.services = facts, services
        self._services = {ip: item for item in services for ip in item["spec"].get("clusterIPs") or ()}
        own = [pod for pod in pods if is_running(pod) and not pod["spec"].get("hostNetwork")]
        self._pods = {entry["ip"]: pod for pod in own for entry in dig(pod, "status", "podIPs") or ()}
        self._nodes = {a["address"]: name_of(node) for node in nodes for a in dig(node, "status", "addresses") or ()}

    def _in(self, network: Network, ranges: Sequence[Network]) -> bool:
        return any(overlaps(network, other) for other in ranges)

    def name(self, network: Network) -> str | None:
        address = str(network.network_address) if network.num_addresses == 1 else ""
        item = self._services.get(address) or self._pods.get(address)
        if item:
            return f"{item['kind']} {namespace_of(item)}/{name_of(item)}" + (
                ", as of now" if item["kind"] == "Pod" else ""
            )
        if address in self._nodes:
            return f"Node {self._nodes[address]}"
        if address and self._in(network, METADATA_ADDRESSES):
            return "the cloud's metadata service"
        if address and self._in(network, (*self.facts.pod_ranges, *self.facts.node_pod_ranges)):
            return "a pod that has gone"
        return "a Service that has gone" if address and self._in(network, self.facts.service_ranges) else None

    def _pod_line(self, pod: Object, port: int, tail: str) -> str | None:
        for service in self.services:
            selector = service["spec"].get("selector")
            if selector and namespace_of(service) == namespace_of(pod) and matches(selector, labels_of(pod)):
                for entry in service["spec"].get("ports") or ():
                    if entry.get("targetPort") == port:
                        return f"service: {namespace_of(service)}/{name_of(service)}, ports: [{entry['port']}]{tail}"
        label = next((name for name in _STABLE_LABELS if name in labels_of(pod)), None)
        selector = label and json.dumps({label: labels_of(pod)[label]})
        return selector and f'namespace: "{namespace_of(pod)}", selector: {selector}, ports: [{port}]{tail}'

    def egress_line(self, protocol: str, network: Network, port: int) -> str | None:
        """Never a pod's or a node's address, which won't last or match, and never the metadata service."""
        address, tail = str(network.network_address), ", protocol: udp" if protocol == "udp" else ""
        link_local = ipaddress.ip_address(address).is_link_local
        if network.num_addresses > 1 or not port or link_local:
            return None
        service, entry = self._services.get(address), None
        if service:
            entry = f"service: {namespace_of(service)}/{name_of(service)}, ports: [{port}]{tail}"
        elif address in self._pods:
            entry = self._pod_line(self._pods[address], port, tail)
        elif not self.name(network):
            entry = f'cidr: "{address}", ports: [{port}]{tail}'
        return entry and f"- {{{entry}, tracks: [cluster], reason: TODO}}"
