"""What goes into a gateway's Secret, and into the trust store of the team's pods."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from .._base.errors import CageError
from .._base.stored import StoredFormat
from .._manifests.gateway import BUNDLE, TRUST_STORE
from .._manifests.objects import Object, dig
from .._policy.egress import Destination, HostCredential
from . import authority
from .authority import Generation
from .envoy import ROOTS, resources
from .plan import GatewayPlan
from .routes import PROXY_LOGIN

FORMAT = StoredFormat()
_GENERATIONS = "generations"
_CERTIFICATE = r"(?s)-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----\n"


class UnusableKey(CageError):
    """It closes its own entry, and nothing else."""


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def header_value(entry: Destination, credential: HostCredential, stored: bytes) -> str:
    """A key is often saved with a line break, or with the name of its scheme."""
    key = stored.decode("utf-8-sig", "replace").strip()
    if not re.fullmatch("[ -~]+", key):
        raise UnusableKey(f"the key {credential.secret} is empty, or is not one line of ASCII", "store the key alone")
    if credential.header != "authorization" or re.match("(?i)(basic|bearer|token) ", key):
        return key
    user = credential.user or (entry.git and "x-access-token")
    return f"Basic {encoded(f'{user}:{key}'.encode())}" if user else f"Bearer {key}"


def generations_in(secret: Object | None, source: str) -> list[Generation]:
    stored = (secret or {}).get("data", {}).get(_GENERATIONS)
    try:
        data = FORMAT.open(json.loads(base64.b64decode(stored)), source) if stored else {"all": []}
        return [Generation(**one) for one in data["all"]]
    except (KeyError, TypeError, ValueError):
        raise CageError(f"{source} is damaged", "delete it, run site.yml again, and restart the team's pods") from None


def roots(company: str) -> str:
    """The public authorities, and the company's own."""
    import certifi

    return "".join(re.findall(_CERTIFICATE, Path(certifi.where()).read_text("utf-8"))) + company


def _secret(name: str, **content: Object) -> dict[str, str]:
    return {f"{name}.json": resources("secret", {"name": name, **content})}


def _generic(name: str, value: str) -> dict[str, str]:
    return _secret(name, generic_secret={"secret": {"inline_string": value}})


def files(
    plan: GatewayPlan, generations: Sequence[Generation], values: Mapping[str, str], trusted: str
) -> dict[str, str]:
    """`values` are the header values by their names in the plan. Without its value, a request is answered with 401."""
    found: dict[str, str] = {}
    for host in plan.opened:
        leaf = authority.serving(generations, host.name)
        pair = {"certificate_chain": {"inline_string": leaf.certificate}, "private_key": {"inline_string": leaf.key}}
        found |= _secret(f"leaf-{host.key}", tls_certificate=pair)
    for name in plan.credentials:
        found |= _generic(name, values.get(name, ""))
    if plan.opened:
        found |= _secret(ROOTS, validation_context={"trusted_ca": {"inline_string": trusted}})
        found[_GENERATIONS] = json.dumps({"format": FORMAT.version, "all": list(map(asdict, generations))})
    if plan.proxy and plan.proxy.url.authorization:
        found |= {PROXY_LOGIN: plan.proxy.url.authorization, **_generic(PROXY_LOGIN, plan.proxy.url.authorization)}
    return found


def _java_trust_store(bundle: str) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

    # A few old public roots have the serial number 0, which a later release of the library will refuse.
    warnings.filterwarnings("ignore", "Parsed a serial number")
    named = []
    for number, text in enumerate(re.findall(_CERTIFICATE, bundle)):
        with contextlib.suppress(ValueError):
            named.append(pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(text.encode()), b"%d" % number))
    return pkcs12.serialize_java_truststore(named, NoEncryption())


def trust(generations: Sequence[Generation], trusted: str, live: Object | None) -> Object:
    """The body of the ConfigMap. Most tools take a bundle in the place of their own, so it has every authority."""
    own = "".join(generation.authority for generation in generations)
    data = {"ca.crt": own, BUNDLE: own + trusted}
    # Java's store is salted, so it is made anew only with the bundle.
    kept = dig(live, "binaryData", TRUST_STORE) if dig(live, "data") == data else None
    return {"data": data, "binaryData": {TRUST_STORE: kept or encoded(_java_trust_store(own + trusted))}}
