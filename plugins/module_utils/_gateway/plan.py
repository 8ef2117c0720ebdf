"""What a team's gateway lets through, apart from how Envoy is told."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .._base import names
from .._base.addresses import INWARD
from .._manifests.objects import digest
from .._policy.egress import HTTPS, Destination, HostCredential
from .._policy.facts import Facts
from .._policy.floor import METADATA_ADDRESSES
from .._policy.network import Network, Ports, overlaps
from .._policy.proxy import UpstreamProxy
from .._tetragon.rules import contains, merge_ports

# To public addresses; to those and the ranges that stand beside names in the policy; or through the company's proxy.
Way = Literal["public", "named", "chained"]
ANY_PORT = (Ports(1, 65535),)
EVERY_NAME = "*"


class Passage(NamedTuple):
    ports: tuple[Ports, ...]
    way: Way
    verdict: Literal["allowed", "learned"]


@dataclass(frozen=True)
class OpenedHost:
    """One port of a host whose TLS the gateway ends, to read the requests."""

    name: str
    port: int
    way: Way
    entries: tuple[Destination, ...]

    @property
    def key(self) -> str:
        return f"host-{digest([self.name, self.port])[:12]}"


def key_of(entry: Destination, credential: HostCredential) -> str:
    """The name of an entry's header value among the gateway's files."""
    return f"key-{digest([entry.host, credential.secret, credential.header, credential.user, bool(entry.git)])[:12]}"


def without(ranges: Iterable[Network], holes: Iterable[Network]) -> list[Network]:
    left = list(ranges)
    for hole in holes:
        touched = [network for network in left if overlaps(network, hole)]
        left = [network for network in left if network not in touched]
        for network in (network for network in touched if not contains(hole, network)):
            left += network.address_exclude(hole)  # type: ignore[arg-type]  # they overlap, so they are of one family
    return left


@dataclass(frozen=True)
class GatewayPlan:
    team: str
    entries: Sequence[Destination]  # all of the team's, for clusters
    facts: Facts
    learning: bool = False
    forbidden: Sequence[str | Network] = ()  # by the floor
    proxy: UpstreamProxy | None = None

    @cached_property
    def by_name(self) -> dict[str, list[Destination]]:
        found: dict[str, list[Destination]] = {}
        for entry in self.entries:
            if entry.host and entry.protocol != "udp":
                found.setdefault(entry.host, []).append(entry)
        return found

    @cached_property
    def _exceptions(self) -> list[str]:
        return [
            pattern
            for domain in (self.proxy.except_ if self.proxy else ())
            for pattern in names.with_subdomains(domain)
        ]

    @cached_property
    def _never_learnt(self) -> list[str]:
        domains = (*names.NEVER_LEARNT, *(item for item in self.forbidden if isinstance(item, str)))
        return [pattern for domain in domains for pattern in names.with_subdomains(domain)]

    def _way(self, pattern: str, *, has_range: bool) -> Way:
        if self.proxy and not any(names.covers(exception, pattern) for exception in self._exceptions):
            return "chained"
        return "named" if has_range else "public"

    @cached_property
    def opened(self) -> list[OpenedHost]:
        by_port: dict[tuple[str, int], list[Destination]] = {}
        for name, entries in self.by_name.items():
            for entry in (entry for entry in entries if entry.rule_keys):
                for span in entry.ports or HTTPS:
                    by_port.setdefault((name, span.low), []).append(entry)
        return [
            OpenedHost(name, port, self._way(name, has_range=any(entry.cidr for entry in own)), tuple(own))
            for (name, port), own in sorted(by_port.items())
        ]

    @cached_property
    def opened_names(self) -> list[str]:
        return sorted({host.name for host in self.opened})

    def _passages(self, pattern: str) -> tuple[Passage, ...]:
        entries = [entry for wider in names.covering(pattern) for entry in self.by_name.get(wider, ())]
        found = []
        for has_range in (True, False):
            spans = [span for entry in entries if bool(entry.cidr) == has_range for span in entry.ports or ANY_PORT]
            found += [Passage(merge_ports(spans), self._way(pattern, has_range=has_range), "allowed")] if spans else []
        if self.learning and not any(names.covers(closed, pattern) for closed in self._never_learnt):
            found.append(Passage(ANY_PORT, self._way(pattern, has_range=False), "learned"))
        return tuple(found)

    @cached_property
    def tunnels(self) -> dict[str, tuple[Passage, ...]]:
        """Envoy picks the narrowest pattern for a name, so each has what the wider ones allow too.

        A host with rules has none, whatever else covers it.
        """
        patterns = {*self.by_name, *self._exceptions, *self._never_learnt, EVERY_NAME} - set(self.opened_names)
        return {pattern: self._passages(pattern) for pattern in sorted(patterns)}

    @property
    def ways(self) -> list[Way]:
        """Those that anything takes."""
        passages = (passage for passages in self.tunnels.values() for passage in passages)
        return sorted({*(passage.way for passage in passages), *(host.way for host in self.opened)})

    @property
    def credentials(self) -> dict[str, tuple[Destination, HostCredential]]:
        entries = (entry for host in self.opened for entry in host.entries)
        return {key_of(entry, entry.credential): (entry, entry.credential) for entry in entries if entry.credential}

    @property
    def cluster_ranges(self) -> list[Network]:
        """Where only the nodes' shares of the pods' range are known, they are widened, as nodes come and go."""
        facts = self.facts
        widened = (own.supernet(new_prefix=min(own.prefixlen, own.max_prefixlen // 2)) for own in facts.node_pod_ranges)
        return [*(facts.pod_ranges or sorted(set(widened), key=str)), *facts.service_ranges, *METADATA_ADDRESSES]

    @property
    def public_nodes(self) -> list[Network]:
        return [address for address in self.closed_ranges if address in self.facts.node_addresses]

    @cached_property
    def closed_ranges(self) -> list[Network]:
        """Where no name may lead, unless a range beside it says so."""
        inward = list(map(ipaddress.ip_network, INWARD))
        ranges = (item for item in self.forbidden if not isinstance(item, str))
        more = {*self.cluster_ranges, *self.facts.node_addresses, *ranges}
        beyond = (network for network in more if not any(contains(outer, network) for outer in inward))
        return [*inward, *sorted(beyond, key=str)]

    @property
    def entries_with_ranges(self) -> list[Destination]:
        return [entry for entries in self.by_name.values() for entry in entries if entry.cidr]

    def closed_for(self, way: Way) -> list[Network]:
        """A range such as 10.0.0.0/8 beside a name means the company's network, and not the cluster inside it."""
        if way != "named":
            return self.closed_ranges
        named = [entry.cidr for entry in self.entries_with_ranges if entry.cidr]
        inside = (own for own in self.cluster_ranges if not any(contains(own, cidr) for cidr in named))
        return list(dict.fromkeys((*without(self.closed_ranges, named), *inside)))
