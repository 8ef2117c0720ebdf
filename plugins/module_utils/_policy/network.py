"""Ports, addresses and host names."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass
from typing import Any, Union

from .._base.names import WILDCARD, is_wildcard
from .kinds import Invalid, Scalar
from .values import text

Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]
_LABEL = r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?"


@dataclass(frozen=True, order=True)
class Ports:
    low: int
    high: int

    def __contains__(self, port: int) -> bool:
        return self.low <= port <= self.high

    def __str__(self) -> str:
        return str(self.plain())

    def plain(self) -> int | str:
        return self.low if self.low == self.high else f"{self.low}-{self.high}"


def ports(raw: Any) -> Ports:
    match = re.fullmatch(r"([0-9]{1,9})(?:\.0| ?[-:] ?([0-9]{1,9}))?", str(raw).strip())
    if not match:
        raise Invalid(f"'{raw}' is not a port", "write a number such as 443, or a range such as 8000-8010")
    low, high = int(match[1]), int(match[2] or match[1])
    if not 1 <= low <= high <= 65535:
        raise Invalid(f"'{raw}' is out of range", "use ports from 1 to 65535, the lower one first")
    return Ports(low, high)


def network(raw: Any) -> Network:
    value = text(raw)
    try:
        written = ipaddress.ip_interface(value.replace("[", "").replace("]", ""))
    except ValueError:
        written = None
    if written is None or "%" in value:
        raise Invalid(
            f"'{value}' is not an IP address or range",
            "write it as 192.0.2.7, 192.0.2.0/24 or 2001:db8::/48; a name goes under 'host', a port under 'ports'",
        )
    found = written.network
    if written.ip != found.network_address:
        raise Invalid(f"'{value}' could mean one address or a range", f"write {written.ip} or {found}")
    if isinstance(found, ipaddress.IPv6Network) and found.network_address.ipv4_mapped is not None:
        return ipaddress.IPv4Network((found.network_address.ipv4_mapped, found.prefixlen - 96))
    return found


def looks_like_address(value: str) -> bool:
    """Resolvers also take 2130706433, 127.1 and 0x7f.1 for addresses, so any name that ends in a number counts."""
    last = value.partition("/")[0].rstrip(".").rpartition(".")[2]
    return bool(re.fullmatch(r"[0-9]+|0x[0-9a-f]+", last, re.IGNORECASE)) or value.count(":") > 1


def host_name(raw: Any) -> str:
    value = text(raw).lower().removesuffix(".")
    decorated = re.fullmatch(r"(?:[a-z]+://(?:[^/@]*@)?)?(?:\*{0,2}\.)?([^\s/:*@]+)(?::[0-9]+)?(?:/.*)?", value)
    if looks_like_address(decorated[1] if decorated else value):
        raise Invalid("this is an address, not a host name", "put it under 'cidr'")
    if decorated and decorated[1] != value:
        raise Invalid(
            "a host name takes no scheme, wildcard, port or path", f"write {decorated[1]}, and any port under 'ports'"
        )
    try:
        name = value.encode("idna").decode("ascii")
    except UnicodeError:
        name = ""
    if len(name) > 253 or not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", name):
        raise Invalid(f"'{value}' is not a host name", "write one name, such as packages.example.org")
    if "." not in name:
        raise Invalid(
            f"'{name}' has one label, and the jail would allow every name that ends in '.{name}'",
            "write the full name",
        )
    return name


def host_pattern(raw: Any) -> str:
    value = text(raw)
    if value.startswith(".") and "." in value[1:]:
        raise Invalid(
            "a host name doesn't start with a dot", f'write {value[1:]}, or "*{value}" for the names below it'
        )
    return WILDCARD + host_name(value.removeprefix(WILDCARD)) if is_wildcard(value) else host_name(value)


def host_or_network(raw: Any) -> str | Network:
    return network(raw) if looks_like_address(text(raw)) else host_name(raw)


def under(name: str, domain: str) -> bool:
    return name == domain or name.endswith("." + domain)


def overlaps(one: Network, other: Network) -> bool:
    return one.version == other.version and (one.network_address in other or other.network_address in one)


PORTS = Scalar("port or range", ports)
NETWORK = Scalar("address or range", network)
HOST = Scalar("host name", host_name)
HOST_PATTERN = Scalar("host name", host_pattern)
HOST_OR_NETWORK = Scalar("host name or range", host_or_network)
