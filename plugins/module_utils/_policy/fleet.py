"""Validation of a whole inventory: every host's policy, and what only shows across hosts."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base.errors import Message
from .._base.notes import Note
from .._base.suggestions import suggest
from .._base.words import some
from .egress import TRACKS, Track
from .problems import Problem
from .resolve import Policy, resolve, with_users
from .variables import OVERRIDES_PREFIX


@dataclass(frozen=True)
class Host:
    name: str
    tracks: tuple[Track, ...]
    variables: Mapping[str, Any]
    problems: tuple[Problem, ...] = ()  # met while reading the variables
    warnings: tuple[Note, ...] = ()


def resolve_all(hosts: Iterable[Host], today: datetime.date) -> dict[str, Policy]:
    """Most hosts of a fleet differ in their users at most, and each distinct set of the rest is resolved once."""
    of_teams: dict[str, Policy] = {}
    known: dict[tuple[str, str], Policy] = {}
    policies = {}
    for host in hosts:
        rest = {name: value for name, value in host.variables.items() if name != "cage_users"}
        users = host.variables.get("cage_users") if "workstation" in host.tracks else None
        shared = repr((host.tracks, rest))
        if shared not in of_teams:
            of_teams[shared] = resolve(rest, host.tracks, today)
        if (shared, repr(users)) not in known:
            known[shared, repr(users)] = with_users(of_teams[shared], users)
        policies[host.name] = known[shared, repr(users)]
    return policies


def _dangling(host: Host, policy: Policy, teams: set[str], *, only_known: bool) -> Iterator[Problem]:
    names = {variable: variable.removeprefix(OVERRIDES_PREFIX) for variable in host.variables}
    references = [(variable, name) for variable, name in names.items() if name != variable]
    if only_known:
        references += [("cage_only", name) for name in policy.only]
    for path, name in references:
        if name not in teams:
            yield Problem(name, path, f"no host has cage_team_{name}", suggest(name, sorted(teams)))


def _lost_canaries(name: str, hosts: list[Host], policies: Mapping[str, Policy]) -> Iterator[Problem]:
    clusters = [host.name for host in hosts if "cluster" in host.tracks]
    for team_name, team in policies[name].on_track("cluster").items():
        after = team.cluster and team.cluster.gate.after
        if not after:
            continue
        where, canary = after.cluster or name, after.team or team_name
        if where not in clusters:
            yield Problem(
                team_name, f"{after.origin}.cluster", f"there is no cluster '{where}'", suggest(where, clusters)
            )
        elif canary not in policies[where].on_track("cluster"):
            fix = suggest(canary, policies[where].on_track("cluster"))
            yield Problem(team_name, f"{after.origin}.team", f"{where} has no team '{canary}'", fix)


def _problems(
    hosts: list[Host], policies: Mapping[str, Policy], *, only_known: bool, whole: bool
) -> Iterator[tuple[Problem, str]]:
    """Each with a host that has it. References lead somewhere only in a `whole` inventory."""
    teams = {name for policy in {id(own): own for own in policies.values()}.values() for name in policy.teams}
    for host in hosts:
        policy = policies[host.name]
        canaries = _lost_canaries(host.name, hosts, policies) if "cluster" in host.tracks else ()
        references = (*canaries, *_dangling(host, policy, teams, only_known=only_known)) if whole else ()
        yield from ((problem, host.name) for problem in dict.fromkeys((*host.problems, *policy.problems, *references)))


def errors(
    hosts: list[Host], policies: Mapping[str, Policy], *, only_known: bool = True, whole: bool = True
) -> list[str]:
    """Each fault that stops the run, once, with the hosts that have it."""
    found: dict[Problem, list[str]] = {}
    for problem, host in _problems(hosts, policies, only_known=only_known, whole=whole):
        # A misspelt cage_overrides_<name> may be meant for a team that the run takes.
        if policies[host].is_stopped_by(problem) or problem.team not in policies[host].teams:
            found.setdefault(problem, []).append(host)
    return [f"{problem} (on {some(names)})" for problem, names in found.items()]


def _left_out_errors(hosts: list[Host], policies: Mapping[str, Policy]) -> Iterator[Note]:
    teams = (problem.team for host in hosts for problem in (*host.problems, *policies[host.name].problems))
    if faulty := sorted(set(filter(None, teams))):
        what = f"the policies of teams that this run leaves out have errors: {some(faulty, 10)}"
        yield Note("warning", str(Message(what, "run without cage_only to see them")))


def _uncaged(hosts: list[Host], policies: Mapping[str, Policy]) -> Iterator[Message]:
    stray = [host.name for host in hosts if not host.tracks and policies[host.name].teams]
    if stray:
        yield Message(f"nothing is caged on {some(stray, 10)}", "put each in workstations or clusters")
    for track in TRACKS:
        idle = [host.name for host in hosts if track in host.tracks and not policies[host.name].on_track(track)]
        if idle:
            yield Message(f"no team has a {track} policy for {some(idle, 10)}", "put each in a team's group")


def notes(hosts: list[Host], policies: Mapping[str, Policy], *, whole: bool = True) -> Iterator[Note]:
    """What the policies say, and each way in which a team or a host ends up with no cage."""
    yield from _left_out_errors(hosts, policies)
    yield from (warning for host in hosts for warning in host.warnings)
    yield from (Note("warning", str(message)) for message in _uncaged(hosts, policies))
    placed = {(name, track) for host in hosts for track in host.tracks for name in policies[host.name].on_track(track)}
    tracks_with_hosts = [track for track in TRACKS if whole and any(track in host.tracks for host in hosts)]
    teams = {name for policy in policies.values() for name in policy.teams}
    for policy in {id(policy): policy for policy in policies.values()}.values():
        yield from (note for note in policy.notes if policy.selects(str(note.team)))
        for track in tracks_with_hosts:
            unplaced = Message(f"the team's {track} policy goes to no host", f"put {track}s in the team's group")
            yield from (
                Note("warning", str(unplaced), name) for name in policy.selected(track) if (name, track) not in placed
            )
        for name in (name for name in policy.only if name not in teams):
            gone = Message("the inventory has no such team", f"if it hasn't left, {suggest(name, sorted(teams))}")
            yield Note("warning", str(gone), name)
        for name in (name for name in policy.quarantined if name not in teams and whole):
            what = f"cage_quarantined has {name}, and the inventory has no such team"
            yield Note("warning", str(Message(what, f"if it hasn't left, {suggest(name, sorted(teams))}")))


def nothing_to_do(hosts: list[Host], policies: Mapping[str, Policy], track: Track) -> Iterator[Note]:
    """For a playbook of one track, which would end well without having done anything."""
    if not any(policies[host.name].selected(track) for host in hosts if track in host.tracks):
        what = f"no host of the group {track}s has a team with a {track} policy in this run, so nothing is done"
        yield Note("warning", str(Message(what, "check the inventory's groups, cage_only and --limit")))
