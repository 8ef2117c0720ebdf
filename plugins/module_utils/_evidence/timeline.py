"""Watched time, and the gaps in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MOST_GAPS = 200
NODE_LEFT = "the node left before it was read"


@dataclass(frozen=True, order=True)
class Gap:
    start: float
    end: float
    node: str
    reason: str


def lost(gaps: Iterable[Gap], start: float, end: float) -> float:
    """The seconds between two times that lie in any gap."""
    total, reached = 0.0, start
    for gap in sorted(gaps):
        total += max(0.0, min(gap.end, end) - max(gap.start, reached))
        reached = max(reached, gap.end)
    return total


def watched(gaps: Sequence[Gap], start: float, end: float) -> float:
    return max(0.0, end - start - lost(gaps, start, end))


def compact(gaps: Iterable[Gap]) -> list[Gap]:
    """Beyond the limit the closest neighbours become one gap, which can only lessen the watched time."""
    listed = sorted(gaps)
    while len(listed) > _MOST_GAPS:
        index = min(range(len(listed) - 1), key=lambda at: listed[at + 1].start - listed[at].end)
        one, other = listed[index : index + 2]
        node = one.node if one.node == other.node else "several nodes"
        reason = one.reason if one.reason == other.reason else "several causes"
        listed[index : index + 2] = [Gap(one.start, max(one.end, other.end), node, reason)]
    return listed
