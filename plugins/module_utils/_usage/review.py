"""What a team's agents asked for by name, set against its policy. One review serves both tracks."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

from .._base.stored import Data
from .._base.tally import Call, Tally, Unrecorded, Verdict
from .._policy.egress import Track
from .allowlist import Allowlist, Permit

# What needs a decision comes first.
NameStatus = Literal["would_be_refused", "refused", "cut", "allowed"]
_ORDER: tuple[NameStatus, ...] = get_args(NameStatus)
_MOST_ROWS, _MOST_EXAMPLES, _MOST_GAPS = 20_000, 3, 50
_CUT: dict[Verdict, str] = {
    "inward": "it leads to a private address. If that is meant, add it to workstation.private_hosts",
    "unreachable": "no connection came about",
    "mismatch": "the connection was opened for this name, and then used for another",
    "ruled_out": "no rule of its entry allows that request",
    "no_push": "that repository is not in its entry's git.push",
}
_MAY_BE_PRIVATE = ". If the name leads to a private address, put that range beside it as cidr"


@dataclass
class NameRow:
    name: str
    port: int
    request: str
    status: NameStatus
    why: str
    can_be_listed: bool = False
    calls: int = 0
    last: float = 0
    hosts: int = 0
    places: int = 0  # pods, or projects on each host added up
    examples: list[str] = field(default_factory=list)  # of those places

    @property
    def what(self) -> str:
        return f"{self.name}:{self.port} {self.request}".strip()


_RowKey = tuple[str, int, str, NameStatus, str]


def _line(name: str, ports: list[int], track: Track) -> str:
    on_ports = f" ports: {ports}," if track == "cluster" else ""
    return f"- {{host: {json.dumps(name)},{on_ports} tracks: [{track}], reason: TODO}}"


def _judge(call: Call, permits: list[Permit], allowlist: Allowlist) -> tuple[NameStatus, str]:
    if call.verdict == "inward" and any(permit.is_private for permit in permits):
        return "allowed", "by workstation.private_hosts"
    if call.verdict in _CUT:
        is_in_doubt = call.verdict == "unreachable" and allowlist.track == "cluster"
        return "cut", _CUT[call.verdict] + (_MAY_BE_PRIVATE if is_in_doubt else "")
    if permits:
        return "allowed", f"by {permits[0].host}"
    why = "egress doesn't list it" if allowlist.can_be_listed(call.name) else "no entry of egress may list it"
    return "refused" if call.verdict == "refused" else "would_be_refused", why


class NamesReview:
    """Takes one host at a time, each with its own list, as overrides may differ. It keeps no host's tally."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self.hosts = self.heard = self.left_out = 0
        self.through: float | None = None  # the latest of the hosts'
        self.gaps: list[Unrecorded] = []
        self._rows: dict[_RowKey, NameRow] = {}
        self._keys: dict[Allowlist, dict[Call, _RowKey]] = {}
        self._used: set[Permit] = set()

    def _row(self, call: Call, allowlist: Allowlist, keys: dict[Call, _RowKey]) -> _RowKey | None:
        """None if there is no room for it, which an allowed name always has."""
        if call not in keys:
            permits = allowlist.allowing(call.name, call.port)
            self._used.update(permits)
            if len(keys) >= _MOST_ROWS * (2 if permits else 1):
                return None
            key = keys[call] = (call.name, call.port, call.request, *_judge(call, permits, allowlist))
            self._rows.setdefault(key, NameRow(*key, can_be_listed=allowlist.can_be_listed(call.name)))
        return keys[call]

    def add(self, allowlist: Allowlist, tally: Tally | None) -> None:
        """With no tally, the host counts as not heard from."""
        self.hosts += 1
        keys = self._keys.setdefault(allowlist, {})
        if tally is None:
            return
        self.heard, self.left_out = self.heard + 1, self.left_out + tally.left_out
        self.through = max(self.through or 0, tally.through or 0) or None
        self.gaps = [*self.gaps, *tally.gaps][-_MOST_GAPS:]
        places: dict[_RowKey, set[str]] = {}
        for call, use in tally.rows.items():
            if key := self._row(call, allowlist, keys):
                row = self._rows[key]
                row.calls, row.last = row.calls + use.count, max(row.last, use.last)
                places.setdefault(key, set()).update(use.places)
            else:
                self.left_out += use.count
        for key, own in places.items():
            row = self._rows[key]
            row.hosts, row.places = row.hosts + 1, row.places + len(own)
            row.examples = row.examples or sorted(own)[:_MOST_EXAMPLES]

    @property
    def rows(self) -> list[NameRow]:
        return sorted(self._rows.values(), key=lambda row: (_ORDER.index(row.status), -row.hosts, -row.calls, row.what))

    def in_use_but_unlisted(self, since: float = 0) -> list[NameRow]:
        """Those that passed, and that the policy by itself refuses."""
        return [row for row in self.rows if row.status == "would_be_refused" and row.last >= since]

    @property
    def lines(self) -> list[str]:
        """To paste into `egress`. Nothing is ever allowed without that."""
        ports: dict[str, set[int]] = {}
        for row in self.rows:
            if row.status in ("would_be_refused", "refused") and row.can_be_listed and 0 < row.port < 2**16:
                ports.setdefault(row.name, set()).add(row.port)
        return [_line(name, sorted(own), self.track) for name, own in ports.items()]

    @property
    def unused(self) -> list[str]:
        permits = (permit for allowlist in self._keys for permit in allowlist.permits)
        listed = (permit for permit in permits if permit.is_listed and permit not in self._used)
        return list(dict.fromkeys(map(str, listed))) if self.heard else []

    def to_data(self) -> Data:
        """As modules return it."""
        return {
            "rows": list(map(asdict, self.rows)),
            "egress_lines": self.lines,
            "unused": self.unused,
            "hosts": self.hosts,
            "heard": self.heard,
            "through": self.through,
            "gaps": [{"start": gap.start, "end": gap.end, "reason": gap.why} for gap in self.gaps],
            "calls_left_out": self.left_out,
        }
