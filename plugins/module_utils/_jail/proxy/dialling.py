"""Opens the connection for a request whose name has passed. It goes to the very address that was checked."""

from __future__ import annotations

import socket
import threading
from typing import NamedTuple

from ..._base.proxies import ProxyAddress
from .messages import ProxyRequest
from .rules import NameRules
from .upstream import Upstream

_PATIENCE = 15  # seconds for one address
_BEHIND_A_PROXY = 2  # seconds for a look-up, where the network may answer none at all


class Inward(Exception):
    """The name leads only to addresses that the jail must not reach."""


class Dialled(NamedTuple):
    connection: socket.socket
    proxy: ProxyAddress | None


def addresses_of(name: str) -> list[str]:
    try:
        found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class Dialler:
    def __init__(self, rules: NameRules, upstream: Upstream) -> None:
        self._rules, self._upstream = rules, upstream
        self._is_silent = self._has_answered = False  # the network's resolver

    def _soon(self, name: str) -> list[str]:
        """Nothing, if only the company's proxy can resolve the name."""
        found: list[str] = []
        lookup = threading.Thread(target=lambda: found.extend(addresses_of(name)), daemon=True)
        lookup.start()
        is_hopeless = self._is_silent and not self._has_answered and self._rules.listing(name)
        lookup.join(_BEHIND_A_PROXY / (10 if is_hopeless else 1))
        self._is_silent |= lookup.is_alive()
        self._has_answered |= bool(found)
        return list(found)

    def _first_of(self, addresses: list[str], request: ProxyRequest) -> socket.socket:
        failure: Exception = OSError("the name doesn't resolve")
        for address in addresses:
            patience = _PATIENCE if address == addresses[-1] else 4
            try:
                connection = socket.create_connection((address, request.port), patience)
            except OSError as error:
                failure = error
                continue
            if _is_own(address, connection) and not self._rules.is_private(request.name):
                connection.close()
                raise Inward
            return connection
        raise failure

    def dial(self, request: ProxyRequest) -> Dialled:
        proxy = self._upstream.proxy_for(request.name, is_tunnel=request.is_tunnel)
        found = self._soon(request.name) if proxy else addresses_of(request.name)
        usable = [address for address in found if self._rules.may_lead_to(request.name, address)]
        # A company's proxy picks an address by itself, so there each has to be fit.
        if found and (not usable or (proxy and usable != found)):
            raise Inward
        if proxy and not any(map(self._upstream.leaves_out, usable)):
            return Dialled(socket.create_connection((proxy.host, proxy.port), _PATIENCE), proxy)
        return Dialled(self._first_of(usable, request), None)


def _is_own(address: str, connection: socket.socket) -> bool:
    """A laptop may have a public address, on which its own services listen."""
    return bool(connection.getsockname()[0] == address)
