"""The names that a team's agents asked for, on either track. An agent chooses them, so a tally's size is capped."""

from __future__ import annotations

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from .layout import Maybe, require
from .names import LONGEST_NAME
from .stored import Data

Verdict = Literal[
    "allowed",
    "learned",  # it passed only because of learn_until
    "refused",  # for its name or its port
    "inward",  # for the address that the name leads to
    "unreachable",  # it was let through, and no connection came about. On a cluster that takes in `inward`.
    "mismatch",  # the connection went on for another name than it was opened for
    "ruled_out",  # by an entry's `allow` or `git`
    "no_push",
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
UnrecordedCause = Literal["rotated", "gone", "not_started", "unread", "damaged", "several"]
_WHY: dict[UnrecordedCause, str] = {
    "rotated": "a log was rotated before it was read",
    "gone": "a pod of the gateway went before it was read",
    "not_started": "the gateway had other pods then, or fewer",
    "unread": "a record could not be read yet",
    "damaged": "a record was damaged, and begun anew",
    "several": "there were several causes",
}
MOST_ROWS = 500  # for each verdict, so that a flood of refused names leaves room for the allowed ones
_MOST_BYTES = 80_000  # likewise; all together fit a ConfigMap
_MOST_PLACES, _LONGEST_REQUEST = 50, 120
_CLOCK_SLACK = 2 * 3600  # seconds that a laptop's own clock may be ahead
_LAYOUT = {
    "rows": [(str, int, Verdict, str, int, float, float, [str])],
    "left_out": int,
    "through": Maybe(float),
    "gaps": [(float, float, UnrecordedCause)],
}


class Call(NamedTuple):
    name: str
    port: int
    verdict: Verdict
    request: str = ""  # the method and path, where a rule refused them

    @classmethod
    def of(cls, name: str, port: int, verdict: Verdict, request: str = "") -> Call:
        """From an agent's own words, of which only printable ASCII is kept."""
        name, request = (re.sub(r"[^ -~]", "?", text) for text in (name[:LONGEST_NAME], request[:_LONGEST_REQUEST]))
        return cls(name.lower().removesuffix("."), port, verdict, request)


@dataclass
class Use:
    count: int
    first: float
    last: float
    places: list[str]  # the first few pods or projects


class Unrecorded(NamedTuple):
    """A time for which calls may be missing."""

    start: float
    end: float
    cause: UnrecordedCause

    @property
    def why(self) -> str:
        return _WHY[self.cause]


@dataclass
class Tally:
    rows: dict[Call, Use] = field(default_factory=dict)
    left_out: int = 0  # calls for which there was no room
    through: float | None = None  # when it was last brought up to date
    gaps: list[Unrecorded] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._count_room()

    def _count_room(self) -> None:
        self._rows, self._bytes = Counter[Verdict](), Counter[Verdict]()
        for call, use in self.rows.items():
            self._rows[call.verdict] += 1
            self._bytes[call.verdict] += _size(call) + sum(map(len, use.places))

    def add(self, call: Call, at: float, place: str = "", count: int = 1) -> None:
        has_room = self._bytes[call.verdict] < _MOST_BYTES
        if call not in self.rows:
            if not has_room or self._rows[call.verdict] >= MOST_ROWS * (4 if call.verdict == "allowed" else 1):
                self.left_out += count
                return
            self.rows[call] = Use(0, at, at, [])
            self._rows[call.verdict] += 1
            self._bytes[call.verdict] += _size(call)
        use = self.rows[call]
        use.count, use.first, use.last = use.count + count, min(use.first, at), max(use.last, at)
        if place and has_room and place not in use.places and len(use.places) < _MOST_PLACES:
            use.places.append(place)
            self._bytes[call.verdict] += len(place)

    def absorb(self, other: Tally, prefix: str = "") -> None:
        """Adds the calls of another user or jail. `prefix` sets its places apart."""
        self.left_out, self.gaps = self.left_out + other.left_out, [*self.gaps, *other.gaps]
        for call, use in other.rows.items():
            self.add(call, use.first, count=use.count)
            for place in use.places or [""]:
                self.add(call, use.last, place and prefix + place, count=0)

    def is_newer_than(self, other: Tally) -> bool:
        """A wrong clock must not win for ever."""
        latest = time.time() + _CLOCK_SLACK
        ours, theirs = ((tally.through or 0) for tally in (self, other))
        return (ours <= latest, ours) > (theirs <= latest, theirs)

    def forget_before(self, at: float) -> None:
        self.rows = {call: use for call, use in self.rows.items() if use.last >= at}
        self.gaps = [gap for gap in self.gaps if gap.end >= at]
        self._count_room()

    def to_data(self) -> Data:
        rows = [[*call, use.count, round(use.first), round(use.last), use.places] for call, use in self.rows.items()]
        return {"rows": rows, "left_out": self.left_out, "through": self.through, "gaps": list(map(list, self.gaps))}

    @classmethod
    def from_data(cls, data: Data) -> Tally:
        require(data, _LAYOUT)
        rows = {Call.of(*row[:4]): Use(*row[4:]) for row in data["rows"]}
        return cls(rows, data["left_out"], data["through"], [Unrecorded(*gap) for gap in data["gaps"]])


def _size(call: Call) -> int:
    return 60 + len(call.name) + 2 * len(call.request)
