"""A plan as Markdown, fit for a pull request's comment. The inventory's words stay text, in code spans."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from .._base.words import printable, some
from .differences import DIRECTIONS, Direction
from .inventories import PlanRow

_TITLES: dict[Direction, str] = {
    "opens": "Opens",
    "closes": "Closes, and so may break work",
    "changes": "Other changes",
}
_LONGEST, _LONGEST_VALUE = 60_000, 300  # characters; GitHub takes 65,536 in a comment


def _code(text: str) -> str:
    text = printable(text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _line(row: PlanRow) -> str:
    own = row.difference
    if own.before is None or own.after is None:
        change = f"gains {_code(own.after)}" if own.after is not None else f"loses {_code(str(own.before))}"
    else:
        change = "changes" if own.before == own.after else f"goes from {_code(own.before)} to {_code(own.after)}"
    who = f"{_code(row.team)} on {row.track}s" if row.team else "All teams"
    return f"- **{own.risk.capitalize()}.** {who}: {_code(own.key)} {change} ({_code(some(row.hosts))})"


def headline(rows: Sequence[PlanRow]) -> str:
    counts = Counter(row.difference.direction for row in rows)
    listed = f"{counts['opens']} opening, {counts['closes']} closing, {counts['changes']} other"
    return f"The cage changes: {listed}." if rows else "The cage doesn't change."


def _lines(rows: Sequence[PlanRow]) -> Iterator[str]:
    for direction in DIRECTIONS:
        own = [_line(row) for row in rows if row.difference.direction == direction]
        yield from ("", f"### {_TITLES[direction]}", "", *own) if own else ()


def markdown(rows: Sequence[PlanRow], base: str, remarks: Sequence[str]) -> str:
    top = [f"## agentcage plan, against {_code(base)}", "", headline(rows), *(f"\n> {_code(own)}" for own in remarks)]
    text = "\n".join([*top, *_lines(rows)])
    if len(text) > _LONGEST:
        text = text[:_LONGEST].rpartition("\n")[0] + "\n\nThe rest is in plan.json."
    return text + "\n"
