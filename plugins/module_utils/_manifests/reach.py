"""Which `egress` entries can't work on a cluster as they are written, and what would."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._base.errors import Message
from .._base.words import some
from .._policy.egress import Destination
from .._policy.facts import ExternalAddress, Facts, Service, ServicePort
from .._policy.network import Network, overlaps

API_SERVER = "default/kubernetes"
# Cilium leaves these out of a pod's identity, so none of its rules can select by them.
_IGNORED_BY_CILIUM = re.compile(
    r"statefulset\.kubernetes\.io/pod-name|apps\.kubernetes\.io/pod-index|pod-template-hash|pod-template-generation"
    r"|controller-revision-hash|controller-uid|batch\.kubernetes\.io/(controller-uid|job-completion-index)"
    r"|topology\.kubernetes\.io/.*|annotation.*"
)
_POD_FIX = "name them by service, or by namespace and selector"
NODE_FIX = (
    f"for the API server use service: {API_SERVER}; for a NodePort or an ingress controller, name its pods by service "
    "or selector; for the node itself, set Cilium's policyCIDRMatchMode to nodes"
)


def service_ports(entry: Destination, service: Service) -> list[ServicePort]:
    return [
        port
        for port in service.ports
        if (not entry.ports or any(port.port in span for span in entry.ports))
        and entry.protocol in (None, port.protocol)
    ]


def is_cluster_name(host: str) -> bool:
    return host.endswith((".svc", ".cluster.local"))


def _ignored_labels(entry: Destination, selector: Mapping[str, str], facts: Facts) -> Message | None:
    """The label is not dropped from the rule, which would open more pods than were asked for."""
    ignored = ", ".join(name for name in selector if facts.cilium and _IGNORED_BY_CILIUM.fullmatch(name))
    if not ignored:
        return None
    return Message(
        f"{entry} stays unreachable: it selects by {ignored}, which Cilium ignores ({entry.origin})",
        "name the pods by namespace and selector, with labels of their own",
    )


@dataclass(frozen=True)
class _Unmatched:
    """Addresses that no rule for a range matches."""

    what: str
    ranges: Sequence[Network]
    fix: str


def _pod_ranges(facts: Facts) -> Sequence[Network]:
    return facts.pod_ranges or facts.node_pod_ranges


def _unmatched(facts: Facts) -> Iterator[_Unmatched]:
    yield _Unmatched("Services", facts.service_ranges, "name them by service")
    if not facts.matches_by_address("nodes"):
        yield _Unmatched("nodes", facts.node_addresses, NODE_FIX)
    if not facts.matches_by_address("pods"):
        yield _Unmatched("pods", _pod_ranges(facts), _POD_FIX)


def _is_within(cidr: Network, ranges: Sequence[Network]) -> bool:
    """Whether the ranges together hold all of it."""
    touching = [other for other in ranges if overlaps(cidr, other)]
    if any(other.prefixlen <= cidr.prefixlen for other in touching):
        return True
    return bool(touching) and all(_is_within(half, touching) for half in cidr.subnets())


def _unmatched_parts(entry: Destination, cidr: Network, facts: Facts) -> Iterator[Message]:
    who = "Cilium" if facts.cilium else "NetworkPolicy"
    for part in _unmatched(facts):
        if any(overlaps(cidr, other) for other in part.ranges):
            yield Message(
                f"{cidr} names {part.what}, which {who} doesn't match by address: they stay unreachable "
                f"({entry.origin})",
                part.fix,
            )


def _ranges_dead_end(entry: Destination, cidrs: Sequence[Network], facts: Facts) -> Message | None:
    unmatched = [other for part in _unmatched(facts) for other in part.ranges]
    is_dead = all(_is_within(cidr, unmatched) for cidr in cidrs)
    return next(_unmatched_parts(entry, cidrs[0], facts)) if is_dead else None


def _external_addresses(entry: Destination, cidr: Network, facts: Facts) -> list[ExternalAddress]:
    return [
        external
        for external in facts.external_addresses
        if overlaps(cidr, external.address)
        and (not entry.ports or any(port in span for port in external.ports for span in entry.ports))
    ]


def _is_api_server_entity(service: Service, facts: Facts) -> bool:
    return facts.cilium and service.name == API_SERVER


def _service_dead_end(entry: Destination, facts: Facts) -> Message | None:
    service = facts.service(str(entry.service))
    if not service or not (service.selector or service.endpoints):
        return Message(
            f"{entry} stays unreachable: no such Service is known, or it has no pods or endpoints ({entry.origin})",
            "create it and run again, use namespace and selector, or state it in cage_cluster_facts",
        )
    if not service_ports(entry, service):
        offered = ", ".join(str(port.port) for port in service.ports) or "none"
        return Message(
            f"{entry} stays unreachable: the Service has no such port ({entry.origin})", f"name one of {offered}"
        )
    if service.selector:
        return _ignored_labels(entry, service.selector, facts)
    return None if _is_api_server_entity(service, facts) else _ranges_dead_end(entry, service.endpoints, facts)


def _inside_by_name(entry: Destination) -> Message:
    what = f"{entry.host} is inside the cluster, where no rule matches by name ({entry.origin})"
    return Message(what, "use service: namespace/name")


def name_fault(entry: Destination, facts: Facts) -> Message | None:
    """Why no rule matches an entry's host name. Names are never resolved, so only a node's own is recognised."""
    if is_cluster_name(str(entry.host)):
        return _inside_by_name(entry)
    if not facts.resolves_names:
        why = (
            "Cilium's L7 proxy is off (Helm: l7Proxy=true)"
            if facts.cilium
            else "without the gateway only Cilium can allow a host by name"
        )
        return Message(
            f"{entry.host} is unreachable from this cluster: {why} ({entry.origin})",
            "set cluster.gateway: true, or add its cidr to the entry, or tracks: [workstation]",
        )
    if not facts.matches_by_address("nodes") and any(entry.host == name.lower() for name in facts.node_names):
        return Message(f"{entry.host} is a node, which Cilium doesn't match by name ({entry.origin})", NODE_FIX)
    return None


def dead_end(entry: Destination, facts: Facts) -> Message | None:
    """Why nothing on this cluster can carry an entry."""
    if entry.service:
        return _service_dead_end(entry, facts)
    if entry.cidr:
        # A node's address may also be a Service's, and then Tetragon needs the entry.
        has_other_use = _external_addresses(entry, entry.cidr, facts) or (entry.host and not name_fault(entry, facts))
        return None if has_other_use else _ranges_dead_end(entry, [entry.cidr], facts)
    return name_fault(entry, facts) if entry.host else _ignored_labels(entry, entry.selector, facts)


def _inside_cluster(entry: Destination, cidr: Network, facts: Facts) -> Iterator[Message]:
    if facts.matches_by_address("pods") and any(overlaps(cidr, other) for other in _pod_ranges(facts)):
        yield Message(f"{cidr} names pods, of any namespace, and their addresses change ({entry.origin})", _POD_FIX)
    yield from _unmatched_parts(entry, cidr, facts)


def _translated(entry: Destination, cidr: Network, entries: Sequence[Destination], facts: Facts) -> Iterator[Message]:
    """The network policy sees such a call go to the Service's pods, and Tetragon sees it go to the address."""
    pods = [other for other in _pod_ranges(facts) if other.version == cidr.version]
    if pods and facts.matches_by_address("pods") and all(_is_within(other, [cidr]) for other in pods):
        return
    listed = {other.service for other in entries}
    closed = [external for external in _external_addresses(entry, cidr, facts) if external.service not in listed]
    services = list(dict.fromkeys(external.service for external in closed))
    if len(services) == 1:
        yield Message(
            f"{closed[0].address.network_address} belongs to the Service {services[0]}, and the network "
            f"policy sees only its pods, so {cidr} doesn't open it ({entry.origin})",
            f"keep the entry, which Tetragon needs, and add service: {services[0]}",
        )
    elif services:
        yield Message(
            f"{cidr} holds addresses of the Services {some(services)}, and the network policy sees only their pods, "
            f"so it doesn't open them ({entry.origin})",
            "keep the entry, and add a service for each that is needed",
        )


def warnings(entry: Destination, entries: Sequence[Destination], facts: Facts) -> Iterator[Message]:
    """About one of a team's `entries`."""
    fault, service = dead_end(entry, facts), facts.service(entry.service) if entry.service else None
    if fault:
        yield fault
    elif entry.cidr:
        yield from _inside_cluster(entry, entry.cidr, facts)
        yield from _translated(entry, entry.cidr, entries, facts)
        if entry.host and is_cluster_name(entry.host):
            yield _inside_by_name(entry)
    elif service and service.selector:
        names = [target for port in service_ports(entry, service) for target in port.targets if isinstance(target, str)]
        if names and facts.cilium:
            yield Message(
                f"no pod of {entry} has shown the number of its port {', '.join(names)} yet, and Cilium to 1.19 may "
                f"skip a rule that has only the name ({entry.origin})",
                "run again once it has a pod",
            )
    elif service and not _is_api_server_entity(service, facts):
        yield from (text for endpoint in service.endpoints for text in _inside_cluster(entry, endpoint, facts))
