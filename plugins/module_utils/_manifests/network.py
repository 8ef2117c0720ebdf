"""The default-deny NetworkPolicy, and the CiliumNetworkPolicy for what only Cilium can name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._base.errors import Message
from .._base.names import is_wildcard
from .._policy.cluster import Cluster
from .._policy.egress import Destination
from .._policy.facts import Facts
from .._policy.network import Network, Ports
from . import gateway, named_ports, reach
from .objects import CILIUM_POLICY, NETWORK_POLICY, Object, Owner

NAME = "agentcage-default-deny"
CILIUM_NAME = "agentcage-names"


@dataclass
class _AllowedTraffic:
    """The allow rules of a team's two policies, as they are gathered."""

    egress: list[Object] = field(default_factory=list)
    ingress: list[Object] = field(default_factory=list)
    cilium: list[Object] = field(default_factory=list)


def port_list(spans: Sequence[Ports], protocol: str) -> list[Object]:
    return [
        {"protocol": protocol, "port": span.low, **({"endPort": span.high} if span.high > span.low else {})}
        for span in spans
    ]


def _ports(entry: Destination) -> list[Object]:
    protocol = (entry.protocol or "tcp").upper()
    if not entry.ports:
        return [{"protocol": protocol}] if entry.protocol else []
    return port_list(entry.ports, protocol)


def _rule(direction: str, peers: list[Object], ports: list[Object]) -> Object:
    if not peers:
        raise ValueError("a rule with no peer allows every peer")
    return {direction: peers, **({"ports": ports} if ports else {})}


def _cilium_ports(ports: list[Object], **extra: Object) -> Object:
    # Cilium takes ports as strings, 40 at most in one list; "0" is any port.
    listed = [{**port, "port": str(port.get("port", 0))} for port in ports]
    groups = [{"ports": listed[start : start + 40], **extra} for start in range(0, len(listed), 40)]
    return {"toPorts": groups} if groups else {}


def pods(namespace: str, selector: dict[str, str]) -> Object:
    peer: Object = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    return {**peer, "podSelector": {"matchLabels": dict(selector)}} if selector else peer


def _blocks(networks: Sequence[Network]) -> list[Object]:
    return [{"ipBlock": {"cidr": str(network)}} for network in networks]


def _dns_ports(port: int) -> list[Object]:
    return [{"protocol": protocol, "port": port} for protocol in ("UDP", "TCP")]


def _add_dns(allowed: _AllowedTraffic, facts: Facts, *, by_proxy: bool) -> None:
    """Cilium learns a name's addresses from the answers that pass its proxy, so then DNS must take that way alone."""
    proxy = {"rules": {"dns": [{"matchPattern": "*"}]}} if by_proxy else {}
    for resolver in facts.resolvers:
        ports = _dns_ports(resolver.port)
        if by_proxy:
            labels = {"k8s:io.kubernetes.pod.namespace": resolver.namespace}
            labels.update((f"k8s:{name}", value) for name, value in resolver.selector.items())
            allowed.cilium.append({"toEndpoints": [{"matchLabels": labels}], **_cilium_ports(ports, **proxy)})
        else:
            allowed.egress.append(_rule("to", [pods(resolver.namespace, resolver.selector)], ports))
    if facts.dns_node_addresses and facts.cilium:
        to_ports = _cilium_ports(_dns_ports(53), **proxy)
        allowed.cilium.append({"toEntities": ["host"], **to_ports})
        allowed.cilium.append({"toCIDR": list(map(str, facts.dns_node_addresses)), **to_ports})
    elif facts.dns_node_addresses:
        allowed.egress.append(_rule("to", _blocks(facts.dns_node_addresses), _dns_ports(53)))


def _plain_dns(facts: Facts) -> _AllowedTraffic:
    allowed = _AllowedTraffic()
    _add_dns(allowed, facts, by_proxy=False)
    return allowed


def to_resolvers(facts: Facts) -> list[Object]:
    """The rules of a NetworkPolicy that let DNS through."""
    return _plain_dns(facts).egress


def to_node_resolvers(facts: Facts) -> list[Object]:
    """Those that only a CiliumNetworkPolicy can hold."""
    return _plain_dns(facts).cilium


def _add_pods(
    allowed: _AllowedTraffic, cluster: Cluster, namespace: str, selector: dict[str, str], ports: list[Object]
) -> None:
    allowed.egress.append(_rule("to", [pods(namespace, selector)], ports))
    if namespace == cluster.namespace:
        # Ingress is denied here too. Opening it to the namespace adds nothing: egress still picks the pods.
        allowed.ingress.append(_rule("from", [{"podSelector": {}}], ports))


def _add_service(allowed: _AllowedTraffic, entry: Destination, cluster: Cluster, facts: Facts) -> None:
    service = facts.service(str(entry.service))
    if not service:
        return
    # The CNI judges a packet after the Service's address and port were translated.
    ports: list[Object] = [
        {"protocol": port.protocol.upper(), "port": target}
        for port in reach.service_ports(entry, service)
        for target in port.targets
    ]
    if not ports:
        return
    if service.selector:
        _add_pods(allowed, cluster, service.name.partition("/")[0], service.selector, ports)
    elif service.endpoints and facts.cilium and service.name == reach.API_SERVER:
        allowed.cilium.append({"toEntities": ["kube-apiserver"], **_cilium_ports(ports)})
    elif service.endpoints:
        allowed.egress.append(_rule("to", _blocks(service.endpoints), ports))


def _add_external(allowed: _AllowedTraffic, entry: Destination, facts: Facts) -> None:
    if entry.cidr:
        allowed.egress.append(_rule("to", _blocks([entry.cidr]), _ports(entry)))
    if entry.host and facts.resolves_names and not reach.is_cluster_name(entry.host):
        match = "matchPattern" if is_wildcard(entry.host) else "matchName"
        allowed.cilium.append({"toFQDNs": [{match: entry.host}], **_cilium_ports(_ports(entry))})


def render(
    owner: Owner, cluster: Cluster, destinations: Sequence[Destination], facts: Facts
) -> tuple[list[Object], list[Message]]:
    """The policies, in the order to apply them, and warnings about entries that they can't express.

    `destinations` are those that the pods reach by themselves.
    """
    if cluster.adopt:
        return [], [
            Message("egress and ingress are open while cluster.adopt is true", "remove it when the team is ready")
        ]
    allowed = _AllowedTraffic()
    _add_dns(allowed, facts, by_proxy=facts.resolves_names and any(entry.host for entry in destinations))
    for entry in destinations:
        if entry.service:
            _add_service(allowed, entry, cluster, facts)
        elif entry.host or entry.cidr:
            _add_external(allowed, entry, facts)
        else:
            _add_pods(allowed, cluster, entry.namespace or cluster.namespace, entry.selector, _ports(entry))
    if cluster.gateway:
        to_gateway = pods(gateway.namespace_for(cluster), gateway.POD_LABELS)
        allowed.egress.append(_rule("to", [to_gateway], [{"protocol": "TCP", "port": gateway.PORT}]))
    for caller in cluster.ingress:
        allowed.ingress.append(_rule("from", [pods(caller.namespace, caller.selector)], port_list(caller.ports, "TCP")))

    # Every pod of the namespace, whatever its labels.
    spec: Object = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    spec.update({name: listed for name, listed in (("ingress", allowed.ingress), ("egress", allowed.egress)) if listed})
    policies = [owner.make(NETWORK_POLICY, NAME, cluster.namespace, spec=spec)]
    named_ports.record(policies[0], filter(None, (facts.service(str(entry.service)) for entry in destinations)))
    if allowed.cilium:
        # First, because it may carry DNS. Alone it already denies all other egress.
        cilium = {"endpointSelector": {}, "egress": allowed.cilium}
        policies.insert(0, owner.make(CILIUM_POLICY, CILIUM_NAME, cluster.namespace, spec=cilium))
    return policies, [text for entry in destinations for text in reach.warnings(entry, destinations, facts)]
