"""A team's workstation policy as it travels to a host, and as the host keeps it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

from .._base.errors import CageError
from .agents import AGENTS, Agent, Declaration, declared
from .grants import Lists
from .keys import TEAM_LISTS


class Entry(TypedDict):
    """One entry of `projects`. Its path may be a pattern."""

    path: str
    command: list[str]
    rw_maps: list[str]
    ro_maps: list[str]
    mask: list[str]
    lockdown: bool


def plain_entry(path: str) -> Entry:
    """For a folder that no entry of `projects` names."""
    entry = {"path": path, "command": [], "rw_maps": [], "ro_maps": [], "mask": [], "lockdown": False}
    return cast("Entry", _filled(entry, _ENTRY_DEFAULTS))


class Spec(TypedDict):
    """A field that is named as a key of the `workstation` section gets that key's value."""

    fleet: str
    vanished: bool
    users: list[str]
    agents: list[str]
    commands: dict[str, list[str]]
    projects: list[Entry]
    hosts: list[str]
    private_hosts: list[str]
    local_ports: list[int]
    env: list[str]
    launchers: bool
    direct_launch: bool
    devcontainer: dict[str, str]  # empty when it is off
    toolchains: list[str]
    ro_maps: list[str]
    publish_ports: list[int]
    other_agents: list[Declaration]
    only_below: list[str]  # those of `hosts` that a wildcard names, and that are not allowed themselves
    learn_until: str  # a date, or empty
    forbidden: list[str]  # the floor's domains and ranges


# Each key that an earlier release didn't record, with the value that means what that release did.
_ENTRY_DEFAULTS: dict[str, object] = {}
_SPEC_DEFAULTS: dict[str, object] = {
    **{name: [] for name in ("toolchains", "ro_maps", "publish_ports", "other_agents", "only_below", "forbidden")},
    "learn_until": "",
}
_LAUNCHER_LISTS = ("toolchains", "ro_maps", "publish_ports")  # granted too, but not through the table of keys
_LIMITS = ("only_below", "forbidden")


def with_defaults(recorded: Mapping[str, Mapping[str, Any]]) -> dict[str, Spec]:
    """A team that a run leaves out is rendered from its record, which may be older than some keys."""
    teams = {name: _filled(spec, _SPEC_DEFAULTS) for name, spec in recorded.items()}
    for spec in teams.values():
        if "projects" in spec:
            spec["projects"] = [_filled(entry, _ENTRY_DEFAULTS) for entry in spec["projects"]]
    return cast("dict[str, Spec]", teams)


def _filled(record: Mapping[str, Any], defaults: Mapping[str, object]) -> dict[str, Any]:
    return {**record, **{key: json.loads(json.dumps(value)) for key, value in defaults.items() if key not in record}}


class Request(TypedDict):
    """What one run asks of a host."""

    fleet: str
    selected: dict[str, Spec]
    in_inventory: list[str]
    remove: list[str]


def effective(recorded: Mapping[str, Spec], request: Request) -> dict[str, Spec]:
    """The teams that the host will have. One that this run leaves out stays exactly as it was last rolled out."""
    teams = {}
    for name, spec in recorded.items():
        ours = spec["fleet"] == request["fleet"]
        if not ours and name in request["selected"]:
            raise CageError(
                f"team {name} was put on this host by the fleet '{spec['fleet']}'",
                f"run ansible-playbook remove.yml -e cage_only={name} with that inventory first, or rename the team",
            )
        if not (ours and name in request["remove"]):
            teams[name] = spec.copy()
            teams[name]["vanished"] = name not in request["in_inventory"] if ours else spec["vanished"]
    return dict(sorted({**teams, **request["selected"]}.items()))


def users_of(teams: Mapping[str, Spec]) -> Sequence[str]:
    return sorted({user for spec in teams.values() for user in spec["users"]})


def teams_of(user: str, teams: Mapping[str, Spec]) -> dict[str, Spec]:
    return {name: spec for name, spec in teams.items() if user in spec["users"]}


def agents_of(teams: Mapping[str, Spec]) -> list[str]:
    return sorted({agent for spec in teams.values() for agent in spec["agents"]})


def roster(specs: Iterable[Spec]) -> dict[str, Agent]:
    """These teams' agents by program, the declared ones included. The first team's declaration counts."""
    rows: dict[str, Agent] = {}
    for spec in specs:
        for agent in (*(AGENTS[name] for name in spec["agents"]), *map(declared, spec["other_agents"])):
            rows.setdefault(agent.program, agent)
    return rows


def variables_of(teams: Mapping[str, Spec]) -> set[str]:
    return {entry for spec in teams.values() for entry in spec["env"]}


def granted_lists(spec: Mapping[str, Any]) -> Lists:
    """What a team grants each of its jails."""
    return {key.name: list(spec[name]) for name, key in TEAM_LISTS.items()}


def shared_by(specs: Sequence[Spec]) -> Spec:
    """The first team's policy, with only those grants that all the others have too."""
    first, *others = cast("Sequence[Mapping[str, Any]]", specs)
    names = (*TEAM_LISTS, *_LAUNCHER_LISTS)
    shared = {name: [item for item in first[name] if all(item in spec[name] for spec in others)] for name in names}
    limits = {name: sorted({item for spec in (first, *others) for item in spec[name]}) for name in _LIMITS}
    return cast("Spec", {**first, **shared, **limits, "learn_until": min(spec["learn_until"] for spec in specs)})
