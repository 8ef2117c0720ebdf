"""Which names a team's jail may reach, and which addresses they may lead to. Pure."""

from __future__ import annotations

import functools
import ipaddress
import re
import time
from collections.abc import Iterable
from typing import Literal, Union

from ..._base import addresses, names
from ..teams import Spec

Address = Union[ipaddress.IPv4Address, ipaddress.IPv6Address]
_NAT64 = "64:ff9b::/96"  # by which a network without IPv4 reaches it


@functools.cache
def _network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    return ipaddress.ip_network(text)


def _is_in(address: Address, ranges: Iterable[str]) -> bool:
    return any(address in _network(text) for text in ranges)


def _unwrapped(written: str) -> Address:
    address = ipaddress.ip_address(written.partition("%")[0])
    wraps = address.version == 6 and _is_in(address, (_NAT64, "::ffff:0:0/96"))
    return ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if wraps else address


def _patterns(domains: Iterable[str]) -> set[str]:
    return {pattern for domain in domains for pattern in names.with_subdomains(domain)}


class NameRules:
    def __init__(self, spec: Spec) -> None:
        self._learn_until, self._private = spec["learn_until"], _patterns(spec["private_hosts"])
        self._listed = (_patterns(spec["hosts"]) - set(spec["only_below"])) | self._private
        self._ranges = [item for item in spec["forbidden"] if "/" in item]
        self._forbidden = [item for item in spec["forbidden"] if "/" not in item]
        self._never = _patterns((*names.NEVER_LEARNT, *self._forbidden))

    def is_learning(self, now: float) -> bool:
        """By the clock, so that a laptop stops without a rollout, even in a jail that is running."""
        return time.strftime("%Y-%m-%d", time.gmtime(now)) <= self._learn_until

    def listing(self, name: str) -> str | None:
        """The pattern that allows a name."""
        return next((pattern for pattern in names.covering(name) if pattern in self._listed), None)

    def is_private(self, name: str) -> bool:
        return not self._private.isdisjoint(names.covering(name))

    def _can_be_learnt(self, name: str) -> bool:
        is_name = len(name) <= names.LONGEST_NAME and re.fullmatch(names.NAME, name)
        return bool(is_name) and self._never.isdisjoint(names.covering(name))

    def can_be_listed(self, name: str) -> bool:
        """An entry would allow its subdomains too, so none of them may be forbidden."""
        return self._can_be_learnt(name) and not any(domain.endswith(f".{name}") for domain in self._forbidden)

    def verdict(self, name: str, now: float) -> Literal["allowed", "learned", "refused"]:
        if re.fullmatch(names.NAME, name) and self.listing(name):
            return "allowed"
        return "learned" if self.is_learning(now) and self._can_be_learnt(name) else "refused"

    def may_lead_to(self, name: str, written: str) -> bool:
        """`private_hosts` opens private ranges, and never loopback or the metadata service."""
        address = _unwrapped(written)
        if self.is_private(name) and _is_in(address, addresses.PRIVATE):
            return not _is_in(address, addresses.METADATA)
        return not _is_in(address, (*addresses.INWARD, *(() if self.listing(name) else self._ranges)))
