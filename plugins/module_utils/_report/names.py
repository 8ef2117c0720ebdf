"""The report's sections on the names that each team asked for: one for each gateway, and one for its workstations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._base.tally import Tally
from .._base.times import stamp
from .._policy.egress import Track
from .._policy.resolve import Policy
from .._usage.allowlist import Allowlist
from .._usage.review import NamesReview
from .document import NamesSection

_MOST_ROWS = 100


class Witness(NamedTuple):
    """A host that records one team's names, and its record if one has arrived."""

    host: str
    track: Track
    policy: Policy
    team: str
    tally: Tally | None


def _section(review: NamesReview, cluster: str | None) -> NamesSection:
    rows = review.rows
    return {
        "track": review.track,
        "cluster": cluster,
        "hosts": review.hosts,
        "heard": review.heard,
        "through": stamp(review.through) if review.through else None,
        "rows": [
            {
                "name": row.name,
                "port": row.port,
                "request": row.request,
                "status": row.status,
                "why": row.why,
                "calls": row.calls,
                "hosts": row.hosts,
                "places": row.places,
                "last": stamp(row.last),
            }
            for row in rows[:_MOST_ROWS]
        ],
        "rows_left_out": len(rows[_MOST_ROWS:]),
        "calls_left_out": review.left_out,
        "refused_calls": sum(row.calls for row in rows if row.status in ("refused", "cut")),
        "egress_lines": review.lines[:_MOST_ROWS],
        "unused": review.unused,
        "gaps": [{"start": stamp(gap.start), "end": stamp(gap.end), "reason": gap.why} for gap in review.gaps],
    }


def reviews(witnesses: Iterable[Witness]) -> dict[tuple[str, str], NamesReview]:
    """By team and cluster. A team's workstations share one, which has no cluster's name."""
    found: dict[tuple[str, str], NamesReview] = {}
    lists: dict[tuple[int, str, Track], Allowlist] = {}
    for host, track, policy, team, tally in witnesses:
        source, key = (id(policy.teams), team, track), (team, host if track == "cluster" else "")
        if source not in lists:  # most hosts' policies differ only in their users
            lists[source] = Allowlist.of(policy, team, track)
        found.setdefault(key, NamesReview(track)).add(lists[source], tally)
    return found


def sections(witnesses: Iterable[Witness]) -> dict[str, list[NamesSection]]:
    """By team. Workstations get a section once one of them has a record."""
    found: dict[str, list[NamesSection]] = {}
    for (team, cluster), review in reviews(witnesses).items():
        if cluster or review.heard:
            found.setdefault(team, []).append(_section(review, cluster or None))
    return found
