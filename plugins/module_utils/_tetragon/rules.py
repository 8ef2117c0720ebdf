"""What an enforcing policy means, apart from how Tetragon is told: which connects and opens it stops."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from .._base.errors import CageError, Message
from .._manifests import gateway
from .._manifests.reach import service_ports
from .._policy.cluster import Cluster
from .._policy.egress import Destination
from .._policy.facts import Facts
from .._policy.limits import LARGEST_RULES
from .._policy.network import Network, Ports, ports
from .observe import spellings


def _networks(*written: str) -> tuple[Network, ...]:
    return tuple(map(ipaddress.ip_network, written))


EVERYWHERE = _networks("0.0.0.0/0", "::/0")
# A connect to the unspecified address goes to loopback, and one of the hooks sees it before that.
LOOPBACK = _networks("127.0.0.0/8", "::1", "0.0.0.0", "::")
_PRIVATE = _networks("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")  # stored so
_DNS = "DNS"  # the name of the resolver's entries, which is stored with them
ALL_PORTS = (Ports(0, 65535),)
TOKEN_FOLDERS = tuple(spellings(["/run/secrets/kubernetes.io/serviceaccount/"]))


def contains(outer: Network, inner: Network) -> bool:
    return outer.version == inner.version and outer.prefixlen <= inner.prefixlen and inner.network_address in outer


def merge_ports(spans: Iterable[Ports]) -> tuple[Ports, ...]:
    merged: list[Ports] = []
    for span in sorted(spans, key=lambda span: span.low):
        if merged and span.low <= merged[-1].high + 1:
            merged[-1] = Ports(merged[-1].low, max(merged[-1].high, span.high))
        else:
            merged.append(span)
    return tuple(merged)


@dataclass(frozen=True)
class Allow:
    """`name` is what a person calls it. With `anywhere`, it is these ports on every address."""

    name: str
    networks: tuple[Network, ...]
    tcp: tuple[Ports, ...]
    anywhere: bool = False
    udp: tuple[Ports, ...] = ()  # only with `anywhere`

    @property
    def is_dns(self) -> bool:
        return self.name == _DNS

    @cached_property
    def is_guess(self) -> bool:
        """Whether every private address stands for a range that is unknown."""
        return set(_PRIVATE) <= set(self.networks)

    def spans(self, protocol: str) -> tuple[Ports, ...]:
        """UDP is judged by address alone: glibc sorts a name's addresses by connecting to each, on any port."""
        return self.tcp if protocol == "tcp" else self.udp if self.anywhere else ALL_PORTS

    def covers(self, protocol: str, network: Network, port: int) -> bool:
        inside = any(contains(own, network) for own in self.networks)
        return inside and any(port in span for span in self.spans(protocol))


@dataclass(frozen=True)
class Rules:
    namespace: str
    selector: dict[str, str]
    allows: tuple[Allow, ...]
    secrets: tuple[str, ...]
    guards_token: bool
    kills: bool

    @cached_property
    def _named(self) -> dict[Network, list[int]]:
        """Each network that an entry names, and where those entries stand in `allows`."""
        named: dict[Network, list[int]] = {}
        for index, allow in enumerate(self.allows):
            for network in allow.networks:
                named.setdefault(network, []).append(index)
        return named

    @cached_property
    def _lengths(self) -> set[int]:
        return {network.prefixlen for network in self._named}

    @cached_property
    def _spans(self) -> dict[tuple[str, Network], tuple[Ports, ...]]:
        return {
            (protocol, network): merge_ports(span for index in indexes for span in self.allows[index].spans(protocol))
            for protocol in ("tcp", "udp")
            for network, indexes in self._named.items()
        }

    @cached_property
    def _split(self) -> set[Network]:
        """The networks with a narrower one inside that an entry names."""
        split: set[Network] = set()
        for network in self._named:
            wider = network
            while wider.prefixlen and (wider := wider.supernet()) not in split:
                split.add(wider)
        return split

    def _around(self, network: Network) -> Iterator[Network]:
        wider = (network.supernet(new_prefix=length) for length in self._lengths if length <= network.prefixlen)
        return (outer for outer in wider if outer in self._named)

    def allowing(self, protocol: str, network: Network, port: int) -> Allow | None:
        """The first entry that lets a call through. A guess comes last."""
        indexes = sorted(index for outer in self._around(network) for index in self._named[outer])
        allows = sorted((self.allows[index] for index in indexes), key=lambda allow: allow.is_guess)
        return next((allow for allow in allows if any(port in span for span in allow.spans(protocol))), None)

    def stops_connect(self, protocol: str, network: Network, port: int) -> bool:
        return protocol in ("tcp", "udp") and not self.allowing(protocol, network, port)

    def secret_for(self, path: str) -> str | None:
        """The rule that stops opening a path."""
        if self.guards_token and path.startswith(TOKEN_FOLDERS) and path.endswith("/token"):
            return "the ServiceAccount token"
        for secret in self.secrets:
            for spelling in spellings([secret]):
                folder, _, name = spelling.rpartition("/")
                # In a mounted Secret each file is a link into a hidden folder, and the kernel reports the target.
                projected = name and path.startswith(folder + "/..") and path.endswith("/" + name)
                if path == spelling or path.startswith(spelling.rstrip("/") + "/") or projected:
                    return secret
        return None

    def regions(self, protocol: str) -> dict[Network, tuple[Ports, ...]]:
        """The ports allowed in each network that an entry names, where no narrower entry adds to them."""
        named = sorted({*EVERYWHERE, *self._named}, key=lambda n: (n.version, n))
        return {network: self._ports(protocol, network) for network in named}

    def _ports(self, protocol: str, network: Network) -> tuple[Ports, ...]:
        return merge_ports(span for outer in self._around(network) for span in self._spans[protocol, outer])

    def _allows_all(self, protocol: str, network: Network, spans: Sequence[Ports]) -> bool:
        own = self._ports(protocol, network)
        if merge_ports((*own, *spans)) == own:
            return True
        # Two halves may together allow what neither entry does alone.
        return network in self._split and all(self._allows_all(protocol, half, spans) for half in network.subnets())

    def _guards(self, secret: str) -> bool:
        if secret.endswith("/"):
            return any(s.startswith(own.rstrip("/") + "/") for own in self.secrets for s in spellings([secret]))
        folders = (own.rstrip("/") + "/" for own in self.secrets)
        return any(s in self.secrets for s in spellings([secret])) or secret.startswith(tuple(spellings(folders)))

    def stops_no_more_than(self, other: Rules) -> bool:
        return (
            self.namespace == other.namespace
            and other.selector.items() <= self.selector.items()
            and (other.kills or not self.kills)
            and (other.guards_token or not self.guards_token)
            and all(map(other._guards, self.secrets))
            and all(
                self._allows_all(protocol, network, spans)
                for protocol in ("tcp", "udp")
                for network, spans in other.regions(protocol).items()
            )
        )

    def common_with(self, other: Rules) -> Rules | None:
        """Rules that stop only what both stop. None if no pod is under both."""
        selector = {**self.selector, **other.selector}
        if self.namespace != other.namespace or not self.selector.items() <= selector.items():
            return None
        secrets = [*filter(other._guards, self.secrets), *filter(self._guards, other.secrets)]
        return Rules(
            self.namespace,
            selector,
            tuple(dict.fromkeys((*other.allows, *self.allows))),
            tuple(dict.fromkeys(secrets)),
            self.guards_token and other.guards_token,
            self.kills and other.kills,
        )

    def to_data(self) -> dict[str, Any]:
        def allow(item: Allow) -> dict[str, Any]:
            spans = {name: [[span.low, span.high] for span in getattr(item, name)] for name in ("tcp", "udp")}
            return {"name": item.name, "networks": list(map(str, item.networks)), "anywhere": item.anywhere, **spans}

        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return {**own, "allows": list(map(allow, self.allows)), "secrets": list(self.secrets)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Rules:
        def allow(item: dict[str, Any]) -> Allow:
            tcp, udp = (tuple(Ports(*span) for span in item[name]) for name in ("tcp", "udp"))
            return Allow(item["name"], _networks(*item["networks"]), tcp, item["anywhere"], udp)

        return cls(**{**data, "allows": tuple(map(allow, data["allows"])), "secrets": tuple(data["secrets"])})


def pod_ranges(facts: Facts) -> tuple[Network, ...]:
    """Never a node's own range, which changes as nodes come and go."""
    unusual = [n for n in facts.node_pod_ranges if not any(contains(private, n) for private in _PRIVATE)]
    widened = (n.supernet(new_prefix=min(n.prefixlen, 8 if n.version == 4 else 48)) for n in unusual)
    return facts.pod_ranges or tuple(dict.fromkeys((*_PRIVATE, *widened)))


def is_stand_in(allow: Allow, facts: Facts) -> bool:
    """Whether its addresses are all those that its destination might have, and so say nothing of what was reached."""
    return allow.anywhere or allow.is_guess or allow.networks in (facts.pod_ranges, facts.service_ranges)


def _dns(facts: Facts) -> Iterator[Allow]:
    port = (ports(53),)
    if facts.dns_service_addresses:
        yield Allow(_DNS, facts.dns_service_addresses + facts.dns_node_addresses, port)
    else:
        yield Allow(_DNS, EVERYWHERE, port, anywhere=True, udp=port)
    # With Cilium's socket load balancer the kernel sees the resolver's pod, not its ClusterIP.
    if facts.dns_service_addresses or facts.platform == "openshift":
        yield Allow(_DNS, pod_ranges(facts), merge_ports(ports(resolver.port) for resolver in facts.resolvers))


def _entry(entry: Destination, facts: Facts) -> Iterator[Allow]:
    name, spans = str(entry), entry.ports or ALL_PORTS
    tcp = () if entry.protocol == "udp" else spans
    service = facts.service(entry.service) if entry.service else None
    if entry.cidr:
        yield Allow(name, (entry.cidr,), tcp)
    # An ExternalName Service is a host name by another spelling.
    external = service and entry.ports and not (service.selector or service.addresses or service.endpoints)
    if external or (entry.host and (facts.resolves_names or not entry.cidr)):
        yield Allow(name, EVERYWHERE, tcp, anywhere=True, udp=merge_ports((Ports(0, 0), *spans)))
    if service:
        used = [port for port in service_ports(entry, service) if port.protocol == "tcp"]
        targets = [target for port in used for target in port.targets]
        backend = ALL_PORTS if any(isinstance(port, str) for port in targets) else merge_ports(map(ports, targets))
        yield Allow(name, service.addresses, merge_ports(ports(port.port) for port in used))
        yield Allow(name, pod_ranges(facts) if service.selector else service.endpoints, backend)
    elif entry.service:
        # A Service that isn't known yet may be created at any address, with any port behind it.
        yield Allow(name, facts.service_ranges or _PRIVATE, tcp)
        yield Allow(name, pod_ranges(facts), tcp and ALL_PORTS)
    elif not entry.host and not entry.cidr:
        # The pods may also be reached through any Service in front of them, on that Service's port.
        yield Allow(name, pod_ranges(facts), tcp)
        yield Allow(name, facts.service_ranges or _PRIVATE, tcp and ALL_PORTS)


def for_team(cluster: Cluster, destinations: Sequence[Destination], facts: Facts) -> Rules:
    """The order of the entries is stored with a team's state, where another order would read as an edit."""
    entries = (*destinations, *gateway.as_entries(cluster))
    own = [allow for entry in entries for allow in _entry(entry, facts) if allow.networks]
    exact = [allow for allow in own if not allow.anywhere]
    allows = (Allow("loopback", LOOPBACK, ALL_PORTS), *exact, *_dns(facts), *(a for a in own if a.anywhere))
    kills = cluster.on_violation == "kill"
    rules = Rules(cluster.namespace, cluster.selector, allows, cluster.secret_paths, not cluster.token, kills)
    size = len(json.dumps(rules.to_data(), separators=(",", ":")))
    if size > LARGEST_RULES:
        raise CageError(
            f"the team's egress and cluster.secret_paths come to {size:,} bytes of rules, "
            f"and {LARGEST_RULES:,} can be stored",
            "join addresses and ports into ranges, or split the team",
        )
    return rules


def narrower_cover(rules: Rules, facts: Facts) -> Iterator[str]:
    """Where Tetragon lets more through than the network policy does."""
    for allow in rules.allows:
        if allow.anywhere and allow.tcp:
            where = "any port" if allow.tcp == ALL_PORTS else f"port {', '.join(map(str, allow.tcp))}"
            if allow.is_dns:
                fix = "state cage_cluster_facts.dns_service_addresses"
            elif allow.tcp == ALL_PORTS:
                fix = "list its ports"
            else:
                fix = "set cluster.gateway: true, or name its addresses by cidr alone, if they are fixed"
            what = f"{allow.name} has no known address, so Tetragon leaves {where} to the network policy"
            yield str(Message(what, fix))
    if not facts.pod_ranges and any(allow.networks == pod_ranges(facts) and not allow.is_dns for allow in rules.allows):
        what = "the pods' range is unknown, so every private address stands for it"
        yield str(Message(what, "state cage_cluster_facts.pod_ranges"))
