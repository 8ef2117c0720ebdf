"""The company's proxy that a launch goes through: the inventory's, or else the developer's own."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._base import names, proxies
from ..._base.errors import CageError
from ..._base.proxies import ProxyAddress
from ..._base.stored import StoredFormat

FORMAT = StoredFormat()


class Upstream(NamedTuple):
    for_tunnels: ProxyAddress | None = None
    for_plain: ProxyAddress | None = None
    exceptions: Sequence[str] = ()  # as in NO_PROXY: domains, ranges, or *

    def proxy_for(self, name: str, *, is_tunnel: bool) -> ProxyAddress | None:
        domains = (entry.lstrip("*.").partition(":")[0] for entry in self.exceptions)
        patterns = (pattern for domain in domains for pattern in names.with_subdomains(domain))
        if "*" in self.exceptions or any(names.covers(pattern, name) for pattern in patterns):
            return None
        return self.for_tunnels if is_tunnel else self.for_plain

    def leaves_out(self, address: str) -> bool:
        return any(_holds(entry, address) for entry in self.exceptions)


def _holds(entry: str, address: str) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False


def to_text(proxy: ProxyAddress, exceptions: Sequence[str]) -> str:
    return json.dumps({"format": FORMAT.version, "proxy": proxy, "except": exceptions}) + "\n"


def from_text(content: bytes, source: str) -> Upstream:
    try:
        data = FORMAT.open(json.loads(content), source)
        return Upstream(ProxyAddress(*data["proxy"]), ProxyAddress(*data["proxy"]), list(data["except"]))
    except (KeyError, TypeError, ValueError):
        raise CageError(f"{source} is damaged", "run ansible-playbook site.yml, which writes it again") from None


def from_variables(environment: Mapping[str, str]) -> Upstream:
    def first_set(*words: str) -> str | None:
        return next((name for word in words for name in (word, word.upper()) if environment.get(name)), None)

    def proxy(*words: str) -> ProxyAddress | None:
        name = first_set(*words)
        found = proxies.address_in(environment[name]) if name else None
        if name and not found and name.lower() != "all_proxy":  # which is often for SOCKS, beside the others
            raise CageError(f"{name} is not the address of a plain HTTP proxy", "write it as http://host:port")
        return found

    exceptions = environment.get(first_set("no_proxy") or "", "").lower().replace(",", " ").split()
    return Upstream(proxy("https_proxy", "all_proxy"), proxy("http_proxy", "all_proxy"), exceptions)
