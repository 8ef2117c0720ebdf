"""The regular expressions that Envoy matches a request with. Whatever comes from an inventory is escaped here."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._base.names import NAME
from .._policy.network import Ports

# Envoy resolves `..` itself. These are the spellings that it leaves, and that a server behind it may resolve.
_SLASH, _DOT = r"/|\\|%(25)*(2f|5c)", r"\.|%(25)*2e"
DISGUISED_DOTS = rf"(?i).*({_SLASH})({_DOT}){{1,2}}(({_SLASH}|;|%(25)*(3b|00|09|20)).*)?"
PUSH = r"(?i).*git-receive-pack.*"


def _blocks(span: Ports) -> Iterator[str]:
    """Each is some digits, and then any digits."""
    low = span.low
    while low <= span.high:
        free = max(count for count in range(len(str(low))) if low % 10**count == 0 and low + 10**count - 1 <= span.high)
        yield str(low // 10**free) + "[0-9]" * free
        low += 10**free


def authority(ports: Sequence[Ports], *, default_port: int | None = None) -> str:
    """A well-formed name on one of these ports. A request that names no port is for `default_port`."""
    is_optional = default_port is not None and any(default_port in span for span in ports)
    numbers = "|".join(block for span in ports for block in _blocks(span))
    return f"(?i){NAME}(:({numbers})){'?' if is_optional else ''}"


def _wild(pattern: str, segment: str, rest: str) -> str:
    start, *parts = map(re.escape, pattern.split("*"))
    return start + "".join((segment if part else rest) + part for part in parts)


def path(pattern: str) -> str:
    """A `*` stands for part of one segment, and at the end for all that follows."""
    return _wild(pattern, r"[^/%;\\]*", ".*")


def repository(pattern: str) -> str:
    """With or without .git. A `*` at the end takes in subgroups."""
    return "/" + _wild(pattern, r"[\w.~-]*", r"[\w.~/-]*") + r"(\.git)?"
