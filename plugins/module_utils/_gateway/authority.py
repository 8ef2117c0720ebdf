"""The team's own CA, which vouches for the gateway on the hosts whose requests it reads.

Each CA is limited to those names, signs one certificate for them, and its key is then thrown away. A program reads its
trust store only as it starts, so a successor is published first and takes over when no pod is older than it.
"""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace

DAY = 86400
LIFE = 397 * DAY  # the longest that every client accepts
RENEW_WITH = 120 * DAY  # left
GIVE_WAY_WITH = 14 * DAY  # left, whatever pods are still running
SPREAD = 600  # seconds that every kubelet gets to show a changed file


@dataclass(frozen=True)
class Generation:
    names: list[str]
    made: float
    authority: str  # these three in PEM
    certificate: str
    key: str  # the certificate's
    retired: float | None = None  # from when it is only trusted, and no longer shown

    @property
    def ends(self) -> float:
        return self.made + LIFE


def issue(team: str, names: Sequence[str], now: float) -> Generation:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

    start, end = (datetime.datetime.fromtimestamp(at, datetime.timezone.utc) for at in (now - 3600, now + LIFE))
    own_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    unit = x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, team)
    # OpenSSL finds an authority by its subject, so no two may share one.
    issuer = x509.Name([unit, x509.NameAttribute(NameOID.COMMON_NAME, f"agentcage CA {x509.random_serial_number():x}")])
    subject = x509.Name([unit, x509.NameAttribute(NameOID.COMMON_NAME, "agentcage gateway")])
    hosts = [x509.DNSName(name) for name in names]

    def signed(name: x509.Name, public: ec.EllipticCurvePublicKey, *critical: x509.ExtensionType) -> str:
        builder = x509.CertificateBuilder(issuer, name, public, x509.random_serial_number(), start, end)
        for extension in critical:
            builder = builder.add_extension(extension, critical=True)
        plain: list[x509.ExtensionType] = [
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(own_key.public_key()),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        ]
        for extension in (*plain, *([x509.SubjectAlternativeName(hosts)] if name is subject else [])):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(own_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()

    def usage(*, signs_certificates: bool) -> x509.KeyUsage:
        return x509.KeyUsage(True, False, False, False, False, signs_certificates, False, False, False)

    limits = (x509.BasicConstraints(True, 0), usage(signs_certificates=True), x509.NameConstraints(hosts, None))
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return Generation(
        list(names),
        now,
        signed(issuer, own_key.public_key(), *limits),
        signed(subject, key.public_key(), x509.BasicConstraints(False, None), usage(signs_certificates=False)),
        private.decode(),
    )


def rotated(
    known: Sequence[Generation], team: str, names: Sequence[str], now: float, oldest_pod: float | None
) -> list[Generation]:
    """Oldest first. `oldest_pod` is when the longest-running of the team's pods started."""
    kept = [one for one in known if one.ends > now and (one.retired is None or now - one.retired < SPREAD)]
    if not kept or kept[-1].names != list(names) or kept[-1].ends - now < RENEW_WITH:
        kept.append(issue(team, names, now))
    *older, newest = kept
    is_trusted = min(now, oldest_pod or now) > newest.made + SPREAD

    def gives_way(one: Generation) -> bool:
        return is_trusted or one.ends - now < GIVE_WAY_WITH or not set(one.names) & set(names)

    return [*(replace(one, retired=now) if one.retired is None and gives_way(one) else one for one in older), newest]


def serving(generations: Sequence[Generation], name: str) -> Generation:
    """The oldest that can, as most pods trust it."""
    return next(one for one in generations if one.retired is None and name in one.names)
