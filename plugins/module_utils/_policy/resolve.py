"""From one host's `cage_*` variables to its resolved policy."""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import Message
from .._base.notes import Note
from .._base.quarantine import NO_REASON, QuarantineOrder
from .._base.suggestions import suggest
from . import fingerprint
from .cluster import Cluster, gateway_namespace
from .egress import TRACKS, Destination, Track
from .facts import FACTS
from .floor import FLOOR, Floor, FloorException, judge
from .kinds import BAD, Kind, ListOf, Place
from .kubernetes import IMAGE, OBJECT_NAME
from .limits import MOST_TEAMS
from .network import Network
from .problems import PolicyError, Problem
from .proxy import CERTIFICATES, UPSTREAM_PROXY, UpstreamProxy
from .team import TEAM, Team
from .values import FLEET_NAME, TEAM_NAME, TEXT, pattern
from .variables import OVERRIDES_PREFIX, SETTINGS, TEAM_PREFIX
from .workstation import USERS

_PILOT = pattern("number of hosts", r"[1-9][0-9]*%?", "write a number or a percentage, such as 5 or 10%")
_UNCAGED = Message("the team has no workstation or cluster key, so nothing is caged", "add one of them")
_ONLY = ListOf(TEAM_NAME, commas=True)


@dataclass
class Policy:
    """All of a host's teams. `only` narrows what a run touches, and whose errors stop it."""

    fleet: str
    teams: dict[str, Team] = field(default_factory=dict)
    only: tuple[str, ...] = ()
    users: dict[str, tuple[str, ...]] = field(default_factory=dict)
    stated_facts: dict[str, Any] = field(default_factory=dict)  # one layer of FACTS, to lay over what is found
    gate_identities: tuple[str, ...] = ()
    exceptions: tuple[FloorException, ...] = ()
    forbidden: tuple[str | Network, ...] = ()  # by the floor, and so never learnt
    floor: Floor = field(default_factory=lambda: FLOOR.parse({}, Place(None, "cage_floor", [])))
    quarantined: dict[str, str] = field(default_factory=dict)  # each team's reason
    upstream_proxy: UpstreamProxy | None = None
    ca_certificates: str = ""
    gateway_image: str | None = None
    gateway_pull_secrets: tuple[str, ...] = ()
    learnt_until: dict[str, datetime.date] = field(default_factory=dict)  # each `learn_until` that has passed
    ended: dict[str, list[Destination]] = field(default_factory=dict)  # taken out of each team's egress
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def selects(self, team: str) -> bool:
        return not self.only or team in self.only

    def is_stopped_by(self, problem: Problem) -> bool:
        """Not by the error of a team that the run leaves out, unless that team collides with one that it takes."""
        return not problem.team or self.selects(problem.team) or problem.other_team in self.only

    @property
    def has_whole_quarantine_list(self) -> bool:
        """If not, a team that seems to be off the list may be on it."""
        return not any(problem.path.startswith("cage_quarantined") for problem in self.problems)

    def listed_order(self, team: str, now: float) -> QuarantineOrder | None:
        is_listed = team in self.quarantined and self.selects(team)
        return QuarantineOrder(True, now, "the inventory", self.quarantined[team], True) if is_listed else None

    def on_track(self, track: Track) -> dict[str, Team]:
        return {name: team for name, team in self.teams.items() if getattr(team, track)}

    def selected(self, track: Track) -> dict[str, Team]:
        return {name: team for name, team in self.on_track(track).items() if self.selects(name)}

    def fingerprint(self, name: str, track: Track) -> str:
        users = [user for user, teams in self.users.items() if name in teams and track == "workstation"]
        return fingerprint.of_team(self.teams[name], track, users)


def _layered(name: str, variables: Mapping[str, Any], defaults: dict[str, Any], problems: list[Problem]) -> Team:
    own: dict[str, Any] = {}
    for variable in (TEAM_PREFIX + name, OVERRIDES_PREFIX + name):
        raw = variables.get(variable)
        if variable.startswith(TEAM_PREFIX) and isinstance(raw, Mapping):
            # In a team's own mapping, a track's key with nothing under it puts the team on that track.
            raw = {key: {} if key in TRACKS and value is None else value for key, value in raw.items()}
        layer = TEAM.read(raw, Place(name, variable, problems))
        own = own if layer is BAD else TEAM.merge(own, layer)
    # Defaults for a track don't put a team on it.
    inherited = {section: value for section, value in defaults.items() if section not in TRACKS or section in own}
    merged = Place(name, TEAM_PREFIX + name, [])
    team: Team = TEAM.finish(TEAM.merge(inherited, own), merged)
    problems += (_in_its_layer(problem, variables) for problem in merged.problems)
    return team


def _in_its_layer(problem: Problem, variables: Mapping[str, Any]) -> Problem:
    """A fault of the merged policy is put where the key was last set."""
    own, _, keys = problem.path.partition(".")
    for layer in (OVERRIDES_PREFIX + str(problem.team), own, "cage_defaults") if keys else ():
        value = variables.get(layer)
        for step in keys.split("."):
            value = value.get(step) if isinstance(value, Mapping) else None
        if value is not None:
            return dataclasses.replace(problem, path=f"{layer}.{keys}")
    return problem


def _add_team(
    policy: Policy, name: str, team: Team, floor: Floor, variables: Mapping[str, Any], today: datetime.date
) -> None:
    expired = policy.ended[name] = [entry for entry in team.egress if entry.has_ended(today)]
    for entry in expired:
        policy.notes.append(Note("warning", f"{entry} ended on {entry.until} and is closed ({entry.origin})", name))
    team = dataclasses.replace(team, egress=tuple(entry for entry in team.egress if entry not in expired))
    if team.learn_until and team.learn_until < today:
        policy.learnt_until[name] = team.learn_until
        policy.notes.append(Note("info", f"learning ended on {team.learn_until}, and only egress counts now", name))
        team = dataclasses.replace(team, learn_until=None)
    if not team.workstation and not team.cluster:
        policy.notes.append(Note("warning", str(_UNCAGED), name))
    # A value that couldn't be read fell back to its default, which the floor shouldn't be blamed on.
    unread = {p.path.partition(".")[2] for p in policy.problems if p.team in (name, None) and ".cluster." in p.path}
    for finding in judge(name, team, floor, today):
        if isinstance(finding, Note):
            policy.notes.append(finding)
        elif finding.path.partition(".")[2] not in unread:
            policy.problems.append(
                _in_its_layer(finding, variables) if finding.path.startswith(TEAM_PREFIX) else finding
            )
    policy.teams[name] = team


def _add_users(policy: Policy, raw: Any) -> None:
    teams = policy.on_track("workstation")
    for user in USERS.read(raw, Place(None, "cage_users", policy.problems)):
        for name in user.teams:
            if name not in policy.teams:
                fix = f"put the host in that team's group, or {suggest(name, policy.teams)}"
                policy.problems.append(Problem(name, f"{user.origin}.teams", "this host has no such team", fix))
        mine = {*policy.users.get(user.name, ()), *(user.teams or teams)}
        policy.users[user.name] = tuple(name for name in teams if name in mine)
    for user_name, names in policy.users.items():
        owners: dict[str, str] = {}
        for name in names:
            workstation = teams[name].workstation
            for project in workstation.projects if workstation else ():
                owner = owners.setdefault(project.path, name)
                if owner != name:
                    what = f"team {owner} claims {project.path} too, and {user_name} is in both"
                    fix = "keep it in one team, or limit the user's teams in cage_users"
                    policy.problems.append(Problem(name, f"{project.origin}.path", what, fix, owner))


def with_users(policy: Policy, raw: Any) -> Policy:
    """A copy of a policy that was resolved without `cage_users`."""
    own = dataclasses.replace(policy, users={}, problems=list(policy.problems))
    _add_users(own, raw)
    return own


def _check_namespaces(policy: Policy) -> None:
    # A namespace that couldn't be read fell back to the default, and its clash would be no real one.
    unread = {problem.team for problem in policy.problems if problem.path.endswith((".cluster", "cluster.namespace"))}
    with_gateway = (
        (name, team.cluster) for name, team in policy.teams.items() if team.cluster and team.cluster.gateway
    )
    owners = {gateway_namespace(cluster.namespace): name for name, cluster in with_gateway}
    of_gateways = set(owners)
    for name, team in policy.teams.items():
        if team.cluster and name not in unread:
            owner = owners.setdefault(team.cluster.namespace, name)
            if owner != name:
                whose = f"{owner}'s gateway" if team.cluster.namespace in of_gateways else owner
                what = f"team {whose} has the namespace '{team.cluster.namespace}' too"
                policy.problems.append(
                    Problem(name, f"{team.cluster.origin}.namespace", what, "give each team its own", owner)
                )


def _add_way_out(policy: Policy, variables: Mapping[str, Any]) -> None:
    def parsed(kind: Kind, variable: str) -> Any:
        raw = variables.get(variable)
        value = kind.parse(raw, Place(None, variable, policy.problems)) if raw else BAD
        return None if value is BAD else value

    policy.upstream_proxy = parsed(UPSTREAM_PROXY, "cage_upstream_proxy")
    policy.ca_certificates = parsed(CERTIFICATES, "cage_ca_certificates") or ""
    policy.gateway_image = parsed(IMAGE, "cage_gateway_image")
    policy.gateway_pull_secrets = parsed(ListOf(OBJECT_NAME, commas=True), "cage_gateway_pull_secrets") or ()


def _quarantined(raw: Any, place: Place) -> dict[str, str]:
    """It is written in haste, so names alone will do, and a fault in one entry frees no other team."""
    entries = raw if isinstance(raw, Mapping) else dict.fromkeys(_ONLY.read(raw, place))
    named = {TEAM_NAME.read(name, place.at(str(name))): reason for name, reason in entries.items()}
    return {name: str(reason or NO_REASON) for name, reason in named.items() if name is not BAD}


def resolve(variables: Mapping[str, Any], tracks: tuple[Track, ...], today: datetime.date) -> Policy:
    """Resolve a host that is on these tracks. Faults are collected in the result, never raised."""
    problems: list[Problem] = []

    def place(variable: str) -> Place:
        return Place(None, variable, problems)

    fleet = FLEET_NAME.read(variables.get("cage_fleet") or "default", place("cage_fleet"))
    only = _ONLY.read(variables.get("cage_only"), place("cage_only"))
    policy = Policy("default" if fleet is BAD else fleet, only=only, problems=problems)
    for name in (name for name in SETTINGS if variables.get(name) not in (None, "")):
        SETTINGS[name].read(variables[name], place(name))
    limits = FLOOR.read(variables.get("cage_floor"), place("cage_floor"))
    floor = FLOOR.finish({} if limits is BAD else limits, place("cage_floor"))
    policy.floor, policy.exceptions, policy.forbidden = floor, floor.exceptions, floor.forbid_destinations
    policy.quarantined = _quarantined(variables.get("cage_quarantined") or {}, place("cage_quarantined"))
    _add_way_out(policy, variables)
    defaults = TEAM.read(variables.get("cage_defaults"), place("cage_defaults"))

    count = sum(variable.startswith(TEAM_PREFIX) for variable in variables)
    if count > MOST_TEAMS:
        what = f"the host has {count:,} teams, and {MOST_TEAMS:,} is the most"
        place(f"{TEAM_PREFIX}*").report(what, "define each team on its own group, with only the hosts that it uses")
        return policy
    for variable in sorted(variables):
        if variable.startswith(TEAM_PREFIX):
            name = variable.removeprefix(TEAM_PREFIX)
            TEAM_NAME.read(name, place(variable))
            _add_team(
                policy,
                name,
                _layered(name, variables, {} if defaults is BAD else defaults, problems),
                floor,
                variables,
                today,
            )
    if "workstation" in tracks:
        _add_users(policy, variables.get("cage_users"))
        _PILOT.read(variables.get("cage_pilot") or 1, place("cage_pilot"))
    if "cluster" in tracks:
        _check_namespaces(policy)
        facts = FACTS.read(variables.get("cage_cluster_facts"), place("cage_cluster_facts"))
        identities = variables.get("cage_gate_identities") or None
        policy.gate_identities = ListOf(TEXT).read(identities, place("cage_gate_identities"))
        policy.stated_facts = {} if facts is BAD else facts
    return policy


def resolve_cluster(raw: Any, today: datetime.date) -> tuple[Cluster, tuple[Destination, ...]]:
    """One team's mapping alone, for filters. They only render, so the floor is not theirs to judge."""
    place = Place(None, "team_policy", [])
    layer = TEAM.read(raw, place)
    team: Team = TEAM.finish({"cluster": {}, **({} if layer is BAD else layer)}, place)
    if place.problems or not team.cluster:
        raise PolicyError(place.problems)
    return team.cluster, tuple(entry for entry in team.destinations("cluster") if not entry.has_ended(today))
