"""What a team's pods were seen to do. The agent chooses what goes in, so its size is capped."""

from __future__ import annotations

import ipaddress
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

from .._policy.network import Network
from .calls import Call

# Bytes of JSON for each table. With the cursors they fit a ConfigMap's 1 MiB.
BUDGETS = {"destinations": 350_000, "paths": 120_000, "binaries": 50_000, "images": 15_000}
_BINARIES_EACH = 3
_ROW = 90  # bytes, without its key and binaries


class Rules(Protocol):
    """Not imported from _tetragon: a module is sent, and compiles anew on each run, all that it imports."""

    def allowing(self, protocol: str, network: Network, port: int) -> Any: ...


@dataclass
class Seen:
    count: int
    first: float
    last: float
    binaries: list[str] = field(default_factory=list)


def destination_of(key: str) -> tuple[str, Network, int]:
    protocol, where, port = key.split(" ")
    return protocol, ipaddress.ip_network(where), int(port)


def _size(key: str, seen: Seen) -> int:
    return _ROW + len(json.dumps([key, seen.binaries]))


class Baseline:
    def __init__(self, data: dict[str, Any] | None = None, scale: int = 1) -> None:
        data = data or {}
        self.tables = {name: {k: Seen(**row) for k, row in data.get(name, {}).items()} for name in BUDGETS}
        self.overflow: dict[str, Seen] = {name: Seen(**row) for name, row in data.get("overflow", {}).items()}
        self._scale = scale
        self._used = {name: sum(_size(*row) for row in table.items()) for name, table in self.tables.items()}

    def to_data(self) -> dict[str, Any]:
        tables = {**self.tables, "overflow": self.overflow}
        return {name: {key: asdict(seen) for key, seen in table.items()} for name, table in tables.items()}

    def _has_room(self, name: str, size: int, share: float = 1) -> bool:
        return self._used[name] + size <= BUDGETS[name] * self._scale * share

    def _count(self, name: str, key: str, call: Call, times: int) -> None:
        table, time = self.tables[name], round(call.time, 3)
        seen = table.get(key)
        if seen is None:
            seen = Seen(0, time, time)
            if self._has_room(name, _size(key, seen)):
                table[key] = seen
                self._used[name] += _size(key, seen)
            else:
                seen = self.overflow.setdefault(name, seen)
        seen.count, seen.first, seen.last = seen.count + times, min(seen.first, time), max(seen.last, time)
        if (
            name in ("destinations", "paths")
            and call.binary not in seen.binaries
            and len(seen.binaries) < _BINARIES_EACH
        ):
            size = len(json.dumps(call.binary)) + 2
            if self._has_room(name, size):
                seen.binaries.append(call.binary)
                self._used[name] += size

    def _key(self, destination: tuple[str, str, int], rules: Rules | None) -> str:
        """Good work can reach any number of allowed addresses. When room gets short they count as their range."""
        protocol, address, port = destination
        key = f"{protocol} {address} {port}"
        if rules is None or key in self.tables["destinations"]:
            return key
        network = ipaddress.ip_network(address)
        if network.is_loopback:
            return f"{protocol} {'127.0.0.0/8' if network.version == 4 else '::1'} 0"
        allow = None if self._has_room("destinations", 0, share=0.5) else rules.allowing(protocol, network, port)
        return f"{protocol} {next(n for n in allow.networks if network.network_address in n)} {port}" if allow else key

    def add(self, call: Call, rules: Rules | None = None, times: int = 1) -> None:
        if call.destination:
            self._count("destinations", self._key(call.destination, rules), call, times)
        elif call.path is not None:
            self._count("paths", call.path, call, times)
        if not call.hook:
            self._count("binaries", call.binary, call, times)
        elif call.binary not in self.tables["binaries"]:  # its start wasn't seen, and counts once if there is room
            self._count("binaries", call.binary, call, 1)
            if call.binary not in self.tables["binaries"]:
                self.overflow["binaries"].count += times - 1
        self._count("images", call.image, call, times)

    def forget_before(self, time: float) -> None:
        """Only once room gets short: what is forgotten would count as new again."""
        for name, table in self.tables.items():
            if not self._has_room(name, 0, share=0.4):
                for key in [key for key, seen in table.items() if seen.last < time]:
                    self._used[name] -= _size(key, table.pop(key))
        self.overflow = {name: seen for name, seen in self.overflow.items() if seen.last >= time}
