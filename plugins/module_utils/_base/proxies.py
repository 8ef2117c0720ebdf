"""The address of a company's HTTP proxy, from the inventory or from a developer's variables."""

from __future__ import annotations

import base64
import re
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

_URL = r"(?i)(?:http://)?(?:(?P<login>[^/\s]+)@)?(?:(?P<name>[\w.-]+)|\[(?P<address>[0-9a-f:.]+)\])(?::(?P<port>[0-9]+))?/?"


class ProxyAddress(NamedTuple):
    host: str
    port: int
    authorization: str = ""  # the value of Proxy-Authorization, which is a secret

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def address_in(url: str) -> ProxyAddress | None:
    found = re.fullmatch(_URL, url.strip(), re.ASCII)
    if not found or not 0 < int(found["port"] or 80) < 2**16:
        return None
    login = found["login"] and base64.b64encode(unquote_to_bytes(found["login"])).decode()
    host = (found["name"] or found["address"]).lower()
    return ProxyAddress(host, int(found["port"] or 80), f"Basic {login}" if login else "")
