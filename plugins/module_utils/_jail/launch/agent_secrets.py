"""Takes forge tokens and the developer's proxy out of an agent's settings, in any of their syntaxes. Pure.

A variable is renamed, and not only emptied: an empty proxy would still displace the jail's own.
"""

from __future__ import annotations

import re

from ..._base import variables

# It starts at the end of a name, as that is found many times faster in a file of megabytes.
_VARIABLE = (
    r"(?P<end>_(?:TOKEN|PAT|PASSWORD|PROXY|proxy))(?P<gap>[\"']?[ \t]*[:=][ \t]*)"
    r"(?:(?P<quote>[\"'])[\w.*][^\s\"'\\]*(?P=quote)|\w[^\s\"'\\,}]*)"
)
_PROXY = r"(?i)(?:https?|all|no)_proxy"
_FORGE_TOKEN = r"g(?:h[pousr]_|ithub_pat_|lpat-)[\w.-]{20,}"
_LONGEST_NAME = 100
MARK = b"_LEFT_OUT"


def for_the_jail(content: bytes) -> tuple[bytes, list[str]]:
    """With the names of what was left out."""
    left_out = []

    def without_value(found: re.Match[str]) -> str:
        before = found.string[max(0, found.start() - _LONGEST_NAME) : found.start()]
        name = re.split(r"\W", before)[-1] + found["end"]
        if not variables.can_push(name) and not re.fullmatch(_PROXY, name):
            return found[0]
        left_out.append(name)
        return f"{found['end']}{MARK.decode()}{found['gap']}{2 * found['quote'] if found['quote'] else 0}"

    text, tokens = re.subn(_FORGE_TOKEN, MARK.decode(), re.sub(_VARIABLE, without_value, content.decode("latin-1")))
    return text.encode("latin-1"), list(dict.fromkeys([*left_out, *(["a forge's token"] if tokens else [])]))
