"""Decides whether stored policies let a packet through, by the Kubernetes and Cilium documentation.

It shares no code with the collection. The test bed has no CNI that enforces them, so this stands in for one.
"""

import ipaddress
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Peer:
    """A pod if it has a namespace, else something outside the cluster."""

    address: str = "10.42.7.7"
    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    named_ports: dict = field(default_factory=dict)
    dns_name: str | None = None
    entity: str | None = None


def _selects(selector, labels):
    assert set(selector) <= {"matchLabels"}, "the judge knows no expressions"
    return all(labels.get(name) == value for name, value in selector.get("matchLabels", {}).items())


def _is_peer(entry, peer, home, cilium):
    if "ipBlock" in entry:
        if cilium and (peer.namespace or peer.entity):
            return False
        return ipaddress.ip_address(peer.address) in ipaddress.ip_network(entry["ipBlock"]["cidr"])
    if peer.namespace is None:
        return False
    if "namespaceSelector" in entry:
        there = _selects(entry["namespaceSelector"], {"kubernetes.io/metadata.name": peer.namespace})
    else:
        there = peer.namespace == home
    return there and _selects(entry.get("podSelector", {}), peer.labels)


def _is_port(entry, target, port, protocol):
    low = entry.get("port", 0)
    low = int(low) if str(low).isdigit() else target.named_ports.get(low, -1)
    return entry.get("protocol", "TCP") in (protocol, "ANY") and (low == 0 or low <= port <= entry.get("endPort", low))


def _cilium_rule(rule, target, port, protocol):
    assert set(rule) <= {"toEndpoints", "toFQDNs", "toEntities", "toCIDR", "toPorts"}
    assert len(set(rule) - {"toPorts"}) == 1, "Cilium takes one kind of peer in a rule"
    labels = {f"k8s:{name}": value for name, value in target.labels.items()}
    labels["k8s:io.kubernetes.pod.namespace"] = target.namespace
    peer = (
        any(_selects(selector, labels) for selector in rule.get("toEndpoints", ()))
        or any(entry["matchName"] == target.dns_name for entry in rule.get("toFQDNs", ()))
        or target.entity in rule.get("toEntities", ())
        or any(_is_peer({"ipBlock": {"cidr": cidr}}, target, None, True) for cidr in rule.get("toCIDR", ()))
    )
    ports = [entry for group in rule.get("toPorts", ()) for entry in group["ports"]]
    return peer and (not ports or any(_is_port(entry, target, port, protocol) for entry in ports))


def _side(policies, way, own, other, target, port, protocol, cilium):
    isolated = allowed = False
    for policy in (p for p in policies if p["metadata"]["namespace"] == own.namespace):
        spec = policy["spec"]
        if (
            policy["kind"] == "CiliumNetworkPolicy"
            and cilium
            and way in spec
            and _selects(spec["endpointSelector"], own.labels)
        ):
            isolated = True
            # Names are learnt only from answers that pass Cilium's DNS proxy.
            proxied = any("dns" in group.get("rules", {}) for rule in spec[way] for group in rule.get("toPorts", ()))
            allowed |= any(
                _cilium_rule(rule, target, port, protocol) for rule in spec[way] if proxied or "toFQDNs" not in rule
            )
        elif (
            policy["kind"] == "NetworkPolicy"
            and way.title() in spec["policyTypes"]
            and _selects(spec["podSelector"], own.labels)
        ):
            isolated = True
            for rule in spec.get(way, ()):
                peers, ports = rule.get("to" if way == "egress" else "from"), rule.get("ports")
                allowed |= (not peers or any(_is_peer(entry, other, own.namespace, cilium) for entry in peers)) and (
                    not ports or any(_is_port(entry, target, port, protocol) for entry in ports)
                )
    return allowed or not isolated


def passes(policies, source, target, port, protocol="TCP", *, cilium=False):
    return _side(policies, "egress", source, target, target, port, protocol, cilium) and _side(
        policies, "ingress", target, source, target, port, protocol, cilium
    )
