"""From the inventory and whatever results there are to report.json. Pure."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .._base.commands import command
from .._base.errors import CageError, Message
from .._base.stored import StoredFormat
from .._base.times import stamp
from .._base.words import printable
from .._controls.records import TeamRecord
from .._controls.trials import CONTROLS, STATES, Control, ControlState, controls_to_data, could_not_look, judge
from .._policy.egress import Track
from .._policy.resolve import Policy
from . import attention, context, gate, names
from .document import ExceptionKind, ExceptionRow, FleetReport, HostSection, Rollup, TeamSection
from .name_files import NewestNames
from .results import HostResult, ResultKey

FORMAT = StoredFormat()


@dataclass(frozen=True)
class Member:
    """A host of the inventory on one track. `silence` is why it didn't answer this run."""

    name: str
    track: Track
    policy: Policy
    silence: str | None = None


class _Dated(NamedTuple):
    """Something in the inventory that holds only until a day."""

    team: str
    kind: ExceptionKind
    what: str
    reason: str | None
    until: datetime.date


def _team(team: str, record: TeamRecord | None, fingerprint: str, now: float, stale_after: float) -> TeamSection:
    if not record:
        missing = Message("there is none", f"run {command('verify', team)}")
        controls = controls_to_data(judge(could_not_look(CONTROLS, "Read the last result", missing)))
        return {
            "looked": None,
            "probed": None,
            "controls": controls,
            "drift": [],
            "obstacles": [],
            "gate": None,
            "quarantine": None,
        }
    order = record.quarantine.current
    return {
        "looked": stamp(record.look.at),
        "probed": stamp(record.probe.at) if record.probe else None,
        "controls": controls_to_data(judge(record.trials(fingerprint, now, stale_after, team))),
        "drift": record.drift,
        "obstacles": [{"text": what, "fix": fix} for what, fix in record.obstacles],
        "gate": gate.section(record.gate) if record.gate else None,
        "quarantine": {"since": stamp(order.at), "who": printable(order.who), "reason": printable(order.reason)}
        if order
        else None,
    }


def _silence(member: Member, records: Iterable[TeamRecord], now: float, stale_after: float) -> str | None:
    if member.silence:
        return printable(member.silence)
    heard = max((record.look.at for record in records), default=None)
    if heard is None:
        return "there is no result from this host"
    return "the host's last result is too old" if now - heard > stale_after else None


def _hosts(
    members: Iterable[Member], results: Mapping[ResultKey, HostResult], now: float, stale_after: float
) -> Iterator[HostSection]:
    fingerprints: dict[tuple[int, Track], dict[str, str]] = {}  # most hosts share their policy
    for member in members:
        policy, track = member.policy, member.track
        if (id(policy), track) not in fingerprints:
            fingerprints[id(policy), track] = {team: policy.fingerprint(team, track) for team in policy.selected(track)}
        wanted, result = fingerprints[id(policy), track], results.get((policy.fleet, member.name, track))
        if not wanted:
            continue
        records = {team: record for team, record in result.teams.items() if team in wanted} if result else {}
        yield {
            "name": printable(member.name),
            "track": track,
            "silence": _silence(member, records.values(), now, stale_after),
            "teams": {team: _team(team, records.get(team), mark, now, stale_after) for team, mark in wanted.items()},
        }


def _rollup(states: Iterable[ControlState]) -> Rollup:
    """One host that fails is the team's failure, and one that is unknown keeps it from being verified."""
    counts = Counter(states)
    worst_first = {state: counts[state] for state in STATES if counts[state]}
    return {"state": next(iter(worst_first), "not_applicable"), "hosts": worst_first}


def _rollups(sections: list[TeamSection]) -> dict[Control, Rollup]:
    return {name: _rollup(section["controls"][name]["state"] for section in sections) for name in CONTROLS}


def _teams(hosts: list[HostSection]) -> dict[str, dict[str, dict[Control, Rollup]]]:
    by_team: dict[str, dict[str, list[TeamSection]]] = {}
    for host in hosts:
        for team, section in host["teams"].items():
            by_team.setdefault(team, {}).setdefault(host["track"], []).append(section)
    return {team: {track: _rollups(own) for track, own in by_team[team].items()} for team in sorted(by_team)}


def _dated(policy: Policy) -> Iterator[_Dated]:
    for item in policy.exceptions:
        what = " ".join(filter(None, (item.rule, item.value)))
        yield _Dated(item.team, "floor exception", what, item.reason, item.until)
    for name, team in policy.teams.items():
        if until := team.learn_until or policy.learnt_until.get(name):
            yield _Dated(name, "learning", "any public name", None, until)
        for waiver in team.cluster.gate.waive if team.cluster else ():
            yield _Dated(name, "waiver", f"the check {waiver.check}", waiver.reason, waiver.until)
        for entry in (*team.egress, *policy.ended.get(name, ())):
            if entry.until:
                yield _Dated(name, "destination", str(entry), entry.reason, entry.until)


def _exceptions(members: list[Member], now: float) -> list[ExceptionRow]:
    today = datetime.datetime.fromtimestamp(now, datetime.timezone.utc).date()
    policies = {id(member.policy): member.policy for member in members}.values()
    found = dict.fromkeys(item for policy in policies for item in _dated(policy) if policy.selects(item.team))
    return [
        {
            "team": item.team,
            "kind": item.kind,
            "what": item.what,
            "reason": item.reason,
            "until": str(item.until),
            "days_left": (item.until - today).days,
        }
        for item in sorted(found, key=lambda item: (item.until, item.team))
    ]


def _witnesses(
    members: list[Member], results: Mapping[ResultKey, HostResult], collected: NewestNames
) -> Iterator[names.Witness]:
    for member in members:
        policy, result = member.policy, results.get((member.policy.fleet, member.name, member.track))
        for name, team in policy.selected(member.track).items():
            record = result.teams.get(name) if result else None
            tally = record.names if record else None
            if member.track == "workstation":
                other = collected.of(policy.fleet, member.name, name)
                tally = other if other and (not tally or other.is_newer_than(tally)) else tally
            if member.track == "workstation" or (team.cluster and team.cluster.gateway):
                yield names.Witness(member.name, member.track, policy, name, tally)


def build(
    members: list[Member],
    found: Iterable[HostResult | CageError],
    now: float,
    stale_after: float,
    collected: NewestNames | None = None,
) -> FleetReport:
    """`collected` are the workstations' records of names that are in no result."""
    collected = collected or NewestNames()
    results: dict[ResultKey, HostResult] = {}
    unread = [fault.message for fault in collected.faults]
    for item in found:
        if isinstance(item, CageError):
            unread.append(item.message)
        else:
            results.setdefault(item.key, HostResult(*item.key)).absorb(item, now)
    hosts, exceptions = list(_hosts(members, results, now, stale_after)), _exceptions(members, now)
    used = names.sections(_witnesses(members, results, collected))
    sections = (section for host in hosts for section in host["teams"].values())
    counts = Counter(control["state"] for section in sections for control in section["controls"].values())
    return {
        "format": FORMAT.version,
        "generated": stamp(now),
        "fleets": sorted({member.policy.fleet for member in members}),
        "only": sorted({team for member in members for team in member.policy.only}),
        "stale_after_seconds": round(stale_after),
        "counts": {state: counts[state] for state in STATES},
        "attention": attention.rows(hosts, exceptions, used, unread, now - stale_after),
        "teams": _teams(hosts),
        "hosts": hosts,
        "names": used,
        "exceptions": exceptions,
        "open_risks": [{"name": name, "text": text} for name, text in context.OPEN_RISKS.items()],
        "ens": {"notice": context.ENS_NOTICE, "measures": context.ENS},
    }
