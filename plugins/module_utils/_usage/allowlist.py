"""The names that a team's policy allows on one track, for setting its use against them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from .._base import names
from .._jail.agents import AGENTS
from .._policy.egress import HTTPS, Track
from .._policy.kinds import Invalid
from .._policy.network import Ports, host_name, under
from .._policy.resolve import Policy


@dataclass(frozen=True)
class Permit:
    host: str
    ports: tuple[Ports, ...] = ()  # all, if there are none
    is_listed: bool = True  # by the team, and not by one of its agents
    is_private: bool = False
    has_rules: bool = False  # then no other kind of entry counts for its host

    def __str__(self) -> str:
        return self.host + (f" on {', '.join(map(str, self.ports))}" if self.ports else "")


def _on_clusters(policy: Policy, name: str) -> list[Permit]:
    entries = policy.teams[name].destinations("cluster")
    return [
        Permit(entry.host, entry.ports or (HTTPS if entry.rule_keys else ()), has_rules=bool(entry.rule_keys))
        for entry in entries
        if entry.host
    ]


def _on_workstations(policy: Policy, name: str) -> list[Permit]:
    team = policy.teams[name]
    found = [Permit(entry.host) for entry in team.destinations("workstation") if entry.host and not entry.rule_keys]
    if section := team.workstation:
        own = (*(AGENTS[agent].hosts for agent in section.agents), *(agent.hosts for agent in section.other_agents))
        found += [Permit(host, is_listed=False) for hosts in own for host in hosts]
        found += [Permit(host, is_private=True) for host in section.private_hosts]
    return found


@dataclass(frozen=True)
class Allowlist:
    track: Track
    permits: tuple[Permit, ...]
    forbidden: tuple[str, ...]  # domains

    @classmethod
    def of(cls, policy: Policy, team: str, track: Track) -> Allowlist:
        permits = (_on_clusters if track == "cluster" else _on_workstations)(policy, team)
        return cls(
            track,
            tuple(permits),
            (*names.METADATA_NAMES, *(item for item in policy.forbidden if isinstance(item, str))),
        )

    @cached_property
    def _by_pattern(self) -> dict[str, list[Permit]]:
        found: dict[str, list[Permit]] = {}
        for permit in self.permits:
            for pattern in [permit.host] if self.track == "cluster" else names.with_subdomains(permit.host):
                found.setdefault(pattern, []).append(permit)
        return found

    def allowing(self, name: str, port: int) -> list[Permit]:
        covering = [permit for pattern in names.covering(name) for permit in self._by_pattern.get(pattern, ())]
        covering = [permit for permit in covering if permit.has_rules] or covering
        return [permit for permit in covering if not permit.ports or any(port in span for span in permit.ports)]

    def can_be_listed(self, name: str) -> bool:
        """An agent chose the name, and a person may paste it into an inventory."""
        try:
            is_plain = bool(re.fullmatch(names.NAME, name)) and host_name(name) == name
        except Invalid:
            return False
        return is_plain and not any(under(name, domain) or under(domain, name) for domain in self.forbidden)
