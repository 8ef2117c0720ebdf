"""The way out that a company prescribes: `cage_upstream_proxy`, and the authorities in `cage_ca_certificates`."""

from __future__ import annotations

import re
import ssl
from dataclasses import dataclass
from typing import Any

from .._base import names, proxies
from .._base.proxies import ProxyAddress
from .kinds import Invalid, ListOf, Record, Scalar, Section, key
from .network import HOST_PATTERN
from .values import text

_CERTIFICATE = r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----"


def _address(raw: Any) -> ProxyAddress:
    found = proxies.address_in(text(raw))
    if not found:
        fix = "write http://proxy.example.org:3128, with any login before an @ and its special characters as %XX"
        raise Invalid("this is not the address of a plain HTTP proxy", fix)
    return found


def _domain(raw: Any) -> str:
    """As in NO_PROXY, where a name stands for those below it too, with or without a dot before it."""
    return names.domain_of(HOST_PATTERN.convert(text(raw).removeprefix(".")))


def _certificates(raw: Any) -> str:
    if "PRIVATE KEY" in str(raw):
        raise Invalid("the text holds a private key", "give only the certificates")
    blocks = [re.sub(r"\s*\n\s*", "\n", block) + "\n" for block in re.findall(_CERTIFICATE, str(raw))]
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="".join(blocks))
    except (ValueError, ssl.SSLError):
        fix = "give their PEM text, as with lookup('ansible.builtin.file', 'company-ca.crt')"
        raise Invalid("these are not certificates", fix) from None
    return "".join(blocks)


@dataclass(frozen=True)
class UpstreamProxy(Section):
    url: ProxyAddress = key(Scalar("URL", _address), "The proxy, with a login if it demands one.", required=True)
    except_: tuple[str, ...] = key(
        ListOf(Scalar("domain", _domain), commas=True), "Domains that are reached without it.", written="except"
    )


UPSTREAM_PROXY = Record(UpstreamProxy, shorthand="url")
CERTIFICATES = Scalar("text in PEM", _certificates, longest=2**18)
