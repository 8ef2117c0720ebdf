"""From a host's resolved policy to the request that its modules get."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, cast

from .._base.errors import Message
from .._base.names import domain_of, is_wildcard
from .._base.notes import Note
from .._base.words import some, those
from .._jail.agents import AGENTS, Declaration
from .._jail.teams import Entry, Request, Spec
from .._policy.kinds import Section, keys_of, plain
from .._policy.resolve import Policy
from .._policy.team import Team
from .._policy.workstation import Project, Workstation


def _travelling(section: Section, fields: Iterable[str]) -> dict[str, Any]:
    """The section's keys that a host's record has fields for, so that a new key needs no line here."""
    keys = keys_of(type(section))
    values = {name: getattr(section, name) for name in fields if name in keys}
    return {name: None if value is None else plain(value) for name, value in values.items()}


def _entry(project: Project) -> Entry:
    return cast("Entry", {**_travelling(project, Entry.__annotations__), "command": list(project.command or ())})


def _spec(policy: Policy, name: str, team: Team, section: Workstation) -> Spec:
    hosts = [host for agent in section.agents for host in AGENTS[agent].hosts]
    hosts += [host for agent in section.other_agents for host in agent.hosts]
    hosts += [entry.host for entry in team.destinations("workstation") if entry.host and not entry.rule_keys]
    container = {"image": section.devcontainer_image, "network": section.devcontainer_network}
    derived = {
        "fleet": policy.fleet,
        "vanished": False,
        "users": [user for user, teams in policy.users.items() if name in teams],
        "commands": {verdict: list(getattr(section.commands, verdict)) for verdict in ("allow", "ask", "deny")},
        "projects": [_entry(project) for project in section.projects],
        "hosts": sorted(set(map(domain_of, hosts))),
        "only_below": sorted(set(map(domain_of, hosts)) - set(hosts)),
        "learn_until": str(team.learn_until or ""),
        "forbidden": list(map(str, policy.forbidden)),
        "private_hosts": sorted(section.private_hosts),
        "local_ports": sorted(section.local_ports),
        "toolchains": sorted(team.toolchains),
        "other_agents": [_travelling(agent, Declaration.__annotations__) for agent in section.other_agents],
        "devcontainer": container if section.devcontainer else {},
    }
    fields = Spec.__annotations__
    values = {**_travelling(section, fields.keys() - derived.keys()), **derived}
    return cast("Spec", {field: values[field] for field in fields})


def request(policy: Policy, *, remove: bool = False) -> Request:
    selected = {} if remove else policy.selected("workstation")
    return Request(
        fleet=policy.fleet,
        selected={
            name: _spec(policy, name, team, team.workstation) for name, team in selected.items() if team.workstation
        },
        in_inventory=list(policy.on_track("workstation")),
        remove=list(policy.only) if remove else [],
    )


def _lost_by_hand(policy: Policy, team: Team) -> list[str]:
    wildcards = [str(entry) for entry in team.destinations("workstation") if entry.host and is_wildcard(entry.host)]
    return those(
        {
            "doesn't learn or record names": team.learn_until,
            "doesn't go through cage_upstream_proxy": policy.upstream_proxy,
            f"also allows the domain of {some(wildcards)}": wildcards,
        }
    )


def limits(policy: Policy) -> Iterator[Note]:
    """What the jail can't express of each team's policy."""
    for name, team in policy.selected("workstation").items():
        entries = team.destinations("workstation")
        skipped = [str(entry) for entry in entries if not entry.host]
        if skipped:
            message = f"the jail allows hosts by name only, so it can't reach {', '.join(skipped)}"
            yield Note("warning", str(Message(message, "add a host to the entry, or tracks: [cluster]")), name)
        for entry in (entry for entry in entries if entry.rule_keys):
            what = f"the jail can't honour {' and '.join(entry.rule_keys)}, so the entry for {entry} opens nothing here"
            fix = "give it tracks: [cluster]; a plain entry with tracks: [workstation] would open the whole host"
            yield Note("warning", str(Message(what, fix)), name)
        with_ports = [
            str(entry) for entry in entries if entry.host and not entry.rule_keys and (entry.ports or entry.protocol)
        ]
        if with_ports:
            yield Note("info", f"the jail allows every TCP port and subdomain of {', '.join(with_ports)}", name)
        if not any(name in teams for teams in policy.users.values()):
            message = "no user of this host is in the team, so no one is jailed"
            yield Note("warning", str(Message(message, "name its developers in cage_users")), name)
        section = team.workstation
        if section and (lost := _lost_by_hand(policy, team)) and (section.direct_launch or not section.launchers):
            what = f"ai-jail typed by hand keeps its own proxy, which {', and '.join(lost)}"
            yield Note(
                "info" if section.launchers else "warning", str(Message(what, "start agents by their names")), name
            )
        if section and not entries and not section.private_hosts and not section.local_ports:
            for agent in (agent for agent in section.agents if AGENTS[agent].any_provider):
                yield Note("info", f"{agent} needs its model provider's host in egress", name)
