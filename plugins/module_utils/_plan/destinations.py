"""Compares two lists of `egress` by what they let through, however the entries are split, ordered or explained."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._base import names
from .._policy.egress import HTTPS, Destination, Track
from .._policy.network import Network, Ports
from .differences import Listed, PolicyDifference, shown

_EVERY_PORT = Ports(1, 65535)
_Pods = tuple[str, frozenset[tuple[str, str]]]  # a namespace, and labels


class _Way(NamedTuple):
    """The smallest thing that an entry allows."""

    target: str | Network | _Pods
    name: str
    protocol: str | None = None
    ports: Ports = _EVERY_PORT
    use: str = ""  # the one kind of request, where the entry has rules
    until: datetime.date | None = None

    def __str__(self) -> str:
        ports = "" if self.ports == _EVERY_PORT else f"port {self.ports}"
        until = f"until {self.until}" if self.until else ""
        return " ".join(filter(None, (self.name, "udp" if self.protocol == "udp" else "", ports, self.use, until)))


def _uses(entry: Destination) -> list[str]:
    git = entry.git
    fetches = [f"git fetch {path}" for path in (*git.fetch, *git.push)] if git else []
    return [*map(str, entry.allow), *fetches, *(f"git push {path}" for path in (git.push if git else ()))] or [""]


def _on_cluster(entry: Destination, own_namespace: str) -> Iterator[_Way]:
    targets: list[tuple[str | Network | _Pods, str]] = [(own, str(own)) for own in (entry.host, entry.cidr) if own]
    if entry.service:
        targets.append((f"service {entry.service}", f"service {entry.service}"))
    if not targets:
        targets.append(((entry.namespace or own_namespace, frozenset(entry.selector.items())), str(entry)))
    ports = entry.ports or (HTTPS if entry.rule_keys else ())
    protocol = entry.protocol or ("tcp" if ports else None)
    for target, name in targets:
        for span in ports or (_EVERY_PORT,):
            yield from (_Way(target, name, protocol, span, use, entry.until) for use in _uses(entry))


def _ways(entries: Sequence[Destination], track: Track, namespace: str) -> list[_Way]:
    if track == "cluster":
        return list(dict.fromkeys(way for entry in entries for way in _on_cluster(entry, namespace)))
    hosts = ((entry.host, entry.until) for entry in entries if entry.host and not entry.rule_keys)
    return [_Way(pattern, host, until=until) for host, until in hosts for pattern in names.with_subdomains(host)]


def _reaches(outer: str | Network | _Pods, inner: str | Network | _Pods) -> bool:
    if isinstance(outer, str) or isinstance(inner, str):
        return isinstance(outer, str) and isinstance(inner, str) and names.covers(outer, inner)
    if isinstance(outer, tuple) or isinstance(inner, tuple):
        return isinstance(outer, tuple) and isinstance(inner, tuple) and outer[0] == inner[0] and outer[1] <= inner[1]
    return outer.version == inner.version and outer.prefixlen <= inner.prefixlen and inner.network_address in outer


def _permits(outer: str, inner: str) -> bool:
    """Only a `*` at the end is followed. Any other that differs shows as a change, which is the safe side."""
    return outer in ("", inner) or (bool(inner) and outer.find("*") == len(outer) - 1 and inner.startswith(outer[:-1]))


def _is_covered(way: _Way, others: Sequence[_Way]) -> bool:
    """Several may share its ports between them."""
    spans = (
        other.ports
        for other in others
        if _reaches(other.target, way.target)
        and other.protocol in (None, way.protocol)
        and _permits(other.use, way.use)
        and (other.until or datetime.date.max) >= (way.until or datetime.date.max)
    )
    lowest = way.ports.low
    for span in sorted(spans, key=lambda span: span.low):
        lowest = span.high + 1 if lowest in span else lowest
    return lowest > way.ports.high


def _beyond(ways: list[_Way], others: list[_Way]) -> list[str]:
    same = set(others)
    return list(dict.fromkeys(str(way) for way in ways if way not in same and not _is_covered(way, others)))


def _keys(entries: Sequence[Destination]) -> list[str]:
    return [f"{entry.host}: {shown(entry.credential)}" for entry in entries if entry.credential]


def compare(
    old: Sequence[Destination], new: Sequence[Destination], track: Track, namespace: str
) -> Iterator[PolicyDifference]:
    before, after = _ways(old, track, namespace), _ways(new, track, namespace)
    yield from (PolicyDifference("opens", "destinations", "egress", None, way) for way in _beyond(after, before))
    yield from (PolicyDifference("closes", "destinations", "egress", way, None) for way in _beyond(before, after))
    if track == "cluster":
        yield from Listed("credentials")("egress.credential", _keys(old), _keys(new))
