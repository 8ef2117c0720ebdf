"""A team's way through the gate on one cluster, as the report has it."""

from __future__ import annotations

from .._base.times import stamp
from .._base.words import all_printable
from .._evidence import timeline
from .._evidence.baseline import Seen
from .._gate.checks import Check
from .._gate.history import HistoryEntry
from .._gate.standing import Contact, Standing, WouldStop
from .document import CheckRow, DestinationRow, DestinationStatus, GateSection, HistoryRow, ObservedTime


def _row(name: str, status: DestinationStatus, why: str, seen: Seen | None = None) -> DestinationRow:
    calls, last = (seen.count, stamp(seen.last)) if seen else (0, None)
    return {"name": name, "status": status, "why": why, "calls": calls, "last": last}


def _stopped(row: WouldStop) -> DestinationRow:
    if row.expected:
        return _row(row.what, "expected", row.expected, row.seen)
    return _row(row.what, "would_stop", row.rule, row.seen)


def _contact(row: Contact) -> DestinationRow:
    if row.allowed_by:
        return _row(row.destination, "allowed", f"allowed by {row.allowed_by}", row.seen)
    if row.unchecked:
        return _row(row.destination, "unchecked", row.unchecked, row.seen)
    return _row(row.destination, "seen", "not allowed; stopped already, or long ago", row.seen)


def _destinations(standing: Standing) -> list[DestinationRow]:
    stopped = {row.what: row for row in standing.would_stop}
    unused = "allowed, and never used" if standing.collected else "allowed; whether it is used is unknown"
    return [
        *map(_stopped, stopped.values()),
        *(_contact(row) for row in standing.destinations if row.destination not in stopped),
        *(_row(name, "unused", unused) for name in standing.unused),
    ]


def _check(check: Check) -> CheckRow:
    seconds_left = round(check.passes_in or 0) or None
    return {"name": check.name, "state": check.state, "message": check.message, "seconds_left": seconds_left}


def _seconds_left(checks: list[CheckRow]) -> int | None:
    waits = [check["seconds_left"] or 0 for check in checks if check["state"] == "blocking"]
    return max(waits) if waits and all(waits) else None


def _observed(standing: Standing) -> ObservedTime:
    since, through = standing.observed_since, standing.collected
    gaps = [gap for gap in standing.gaps if gap.end > since] if through else []
    return {
        "since": stamp(since),
        "through": None if through is None else stamp(through),
        "watched_seconds": round(timeline.watched(gaps, since, through or since)),
        "gaps": [
            {
                "start": stamp(max(gap.start, since)),
                "end": stamp(gap.end),
                "node": gap.node,
                "reason": gap.reason,
                "share": float(gap.share),
            }
            for gap in gaps
        ],
    }


def _history(entry: HistoryEntry) -> HistoryRow:
    return {
        "at": stamp(entry.at),
        "what": entry.what,
        "stage": entry.stage,
        "who": entry.actor.who,
        "job": entry.actor.job,
        "commit": entry.actor.commit,
        "digest": entry.digest,
        "waived": entry.waived or [],
    }


def section(standing: Standing) -> GateSection:
    """Paths and programs are named by the agent, so whatever isn't printable is shown as an escape."""
    checks = list(map(_check, standing.checks))
    found: GateSection = {
        "stage": standing.stage,
        "target": standing.target,
        "next": standing.next,
        "digest": standing.digest,
        "ready": standing.ready,
        "hold": standing.hold,
        "seconds_left": _seconds_left(checks),
        "checks": checks,
        "observed": _observed(standing),
        "destinations": _destinations(standing),
        "destinations_left_out": standing.rows_left_out,
        "kills": [{"at": stamp(kill.at), "text": kill.text} for kill in standing.kills],
        "kill_count": standing.kill_count,
        "history": list(map(_history, standing.history)),
    }
    return all_printable(found)
