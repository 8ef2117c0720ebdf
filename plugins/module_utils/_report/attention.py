"""What needs a person, most urgent first. Equal findings on many hosts are one item."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple, get_args

from .._base.commands import command
from .._base.errors import Message
from .._base.times import span, stamp
from .._base.words import counted, printable, some
from .._controls.trials import Control
from .document import AttentionKind, AttentionRow, ExceptionRow, GateSection, HostSection, NamesSection, TeamSection

_URGENCY: tuple[AttentionKind, ...] = get_args(AttentionKind)
_SOON = 14  # days


class _Concern(NamedTuple):
    kind: AttentionKind
    text: str
    fix: str = ""
    team: str | None = None
    track: str | None = None
    controls: tuple[Control, ...] = ()


def _of_controls(team: str, section: TeamSection) -> list[_Concern]:
    """Controls that fail for one reason share a concern."""
    shared: dict[_Concern, list[Control]] = {}
    for name, control in section["controls"].items():
        if control["state"] not in ("failed", "unknown"):
            continue
        kind: AttentionKind = "failed" if control["state"] == "failed" else "unknown"
        first = next(iter(control["trials"]), None)
        text, fix = (f"{first['tried']}: {first['seen']}", first["fix"]) if first else (control["reason"], "")
        shared.setdefault(_Concern(kind, text, fix, team), []).append(name)
    return [concern._replace(controls=tuple(names)) for concern, names in shared.items()]


def _of_gate(team: str, gate: GateSection, recent: str) -> Iterator[_Concern]:
    kills, review = [kill for kill in gate["kills"] if kill["at"] >= recent], f"run {command('review', team)}"
    if kills:
        text = f"{counted(len(kills), 'call was', 'calls were')} stopped lately; the last: {kills[-1]['text']}"
        fix = f"allow it and run {command('site', team)}, or run {command('rollback', team)}"
        yield _Concern("kill", text, fix, team)
    if gate["hold"]:
        yield _Concern("gate", "The team was rolled back, and is held at observe", review, team)
    elif gate["ready"]:
        yield _Concern("gate", f"The team is ready for {gate['next']}", review, team)
    elif gate["next"] and gate["seconds_left"] is None:
        stuck = (check for check in gate["checks"] if check["state"] == "blocking" and not check["seconds_left"])
        reason = some((f"{check['name']}: {check['message']}" for check in stuck), 1)
        yield _Concern("gate", f"Waiting won't bring the team to {gate['next']}. {reason}", review, team)


def _of_drift(team: str, track: str) -> _Concern:
    # On a workstation the teams share the files, so the drift is no one team's.
    subject, whose = ("The host", None) if track == "workstation" else ("The team's cage", team)
    fix = f"run {command('site', whose)}, first with --check --diff to see what differs"
    return _Concern("drift", f"{subject} is not as the inventory asks", fix, whose)


def _of_host(host: HostSection, recent: str) -> Iterator[_Concern]:
    if host["silence"]:
        yield _Concern("silent", "No answer")
    for team, section in host["teams"].items():
        if held := section["quarantine"]:
            text = f"The team is in quarantine since {held['since'][:10]}, by {held['who']}: {held['reason']}"
            yield _Concern("quarantine", text, f"when that is over, run {command('release', team)}", team)
        for concern in _of_controls(team, section):
            if concern.kind == "failed" or not (host["silence"] or held):  # either says why a control is unknown
                yield concern
        for obstacle in section["obstacles"]:
            yield _Concern("failed", f"The jail is in the way of {obstacle['text']}", obstacle["fix"], team)
        if section["gate"]:
            yield from _of_gate(team, section["gate"], recent)
        if section["drift"]:
            yield _of_drift(team, host["track"])
        if section["looked"] and not section["probed"]:
            yield _Concern("unprobed", "No canary has tried the team's cage", f"run {command('verify', team)}", team)


def _ending(exception: ExceptionRow) -> str:
    days = exception["days_left"]
    if days < 0:
        return f"ended on {exception['until']}"
    return f"ends in {span(days * 86400)}" if days else "ends today"


def _of_exception(exception: ExceptionRow) -> _Concern:
    text = f"The {exception['kind']} for {exception['what']} {_ending(exception)}"
    key = "learn_until" if exception["kind"] == "learning" else "until"
    return _Concern("exception", text, f"move its {key} in the inventory, or remove it", exception["team"])


def _of_names(team: str, section: NamesSection) -> Iterator[_Concern]:
    unlisted = list(dict.fromkeys(row["name"] for row in section["rows"] if row["status"] == "would_be_refused"))
    if unlisted:
        text = f"Names are in use that egress doesn't list: {some(unlisted)}"
        yield _Concern("names", text, f"run {command('review', team)} for the lines to paste", team, section["track"])


def rows(
    hosts: list[HostSection],
    exceptions: list[ExceptionRow],
    names: Mapping[str, list[NamesSection]],
    unread: list[Message],
    recent_since: float,
) -> list[AttentionRow]:
    """A kill counts if it came after `recent_since`."""
    where: dict[_Concern, list[str]] = {_of_exception(row): [] for row in exceptions if row["days_left"] <= _SOON}
    where.update(
        (concern, []) for team, own in names.items() for section in own for concern in _of_names(team, section)
    )
    for message in unread:
        where[_Concern("unread", printable(message.what), printable(message.fix))] = []
    for host in hosts:
        for concern in dict.fromkeys(_of_host(host, stamp(recent_since))):
            where.setdefault(concern._replace(track=host["track"]), []).append(host["name"])
    ordered = sorted(where, key=lambda one: (_URGENCY.index(one.kind), -len(where[one]), one.team or ""))
    return [
        {
            "kind": concern.kind,
            "text": concern.text,
            "fix": concern.fix,
            "team": concern.team,
            "track": concern.track,
            "controls": list(concern.controls),
            "hosts": where[concern],
        }
        for concern in ordered
    ]
