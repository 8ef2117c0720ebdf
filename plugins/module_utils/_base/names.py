"""The one matcher of host names, for the gateway's routes, the launchers' proxy and the review.

A pattern is a name, or `*.` and a domain, which stands for every name below it at any depth and not for the domain.
"""

from __future__ import annotations

WILDCARD = "*."
# What may be asked for by name. The last label starts with a letter, or resolvers may read an address, such as 0x7f.1.
NAME = r"(?:[a-z0-9_-]+\.)+[a-z][a-z0-9_-]*"
LONGEST_NAME = 253
METADATA_NAMES = ("metadata.google.internal", "metadata.goog", "instance-data.ec2.internal")
CANARY_HOST = "agentcage-canary.invalid"  # verify asks for it, or for a name below it
NEVER_LEARNT = (*METADATA_NAMES, CANARY_HOST, "svc", "cluster.local", "localhost")  # domains


def domain_of(pattern: str) -> str:
    return pattern.removeprefix(WILDCARD)


def is_wildcard(pattern: str) -> bool:
    return pattern.startswith(WILDCARD)


def covers(pattern: str, name: str) -> bool:
    """The name may be a pattern too."""
    return name.endswith(pattern[1:]) if is_wildcard(pattern) else name == pattern


def covering(name: str) -> list[str]:
    """Every pattern that covers a name or a pattern, the narrowest first."""
    labels = name.split(".")
    return list(dict.fromkeys([name, *(WILDCARD + ".".join(labels[start:]) for start in range(1, len(labels)))]))


def with_subdomains(host: str) -> list[str]:
    """What a `host` means on a workstation, and a domain in the floor or in a proxy's exceptions."""
    return [host] if is_wildcard(host) else [host, WILDCARD + host]
