"""Compares two inventories, host by host, and joins what is the same on many."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .._base.stored import Data
from .._policy.egress import TRACKS, Destination, Track
from .._policy.fleet import Host
from .._policy.kinds import Place
from .._policy.resolve import Policy
from .._policy.team import TEAM, Team
from . import destinations, rules
from .differences import DIRECTIONS, RISKS, Listed, PolicyDifference, Replaced


class ResolvedInventory(NamedTuple):
    hosts: Sequence[Host]
    policies: Mapping[str, Policy]

    def placed(self) -> dict[tuple[str, Track], Policy]:
        return {(host.name, track): self.policies[host.name] for host in self.hosts for track in host.tracks}


class PlanRow(NamedTuple):
    team: str | None  # None for what holds for all of a host's teams
    track: Track | None
    difference: PolicyDifference
    hosts: list[str]

    def to_data(self) -> Data:
        return {"team": self.team, "track": self.track, **self.difference._asdict(), "hosts": self.hosts}


_Found = tuple["str | None", "Track | None", PolicyDifference]


def _carried(team: Team, track: Track) -> list[Destination]:
    """An entry with rules is closed where there is no gateway."""
    has_gateway = bool(team.cluster and team.cluster.gateway)
    return [entry for entry in team.destinations(track) if has_gateway or not entry.rule_keys]


def _of_team(old: Team, new: Team, track: Track) -> Iterator[PolicyDifference]:
    if old == new:
        return
    namespace = new.cluster.namespace if new.cluster else ""
    yield from destinations.compare(_carried(old, track), _carried(new, track), track, namespace)
    for key in ("learn_until", "toolchains") if track == "workstation" else ("learn_until",):
        yield from rules.RULES[key](key, getattr(old, key), getattr(new, key))
    yield from rules.compare(track, getattr(old, track), getattr(new, track))


def _blank(new: Team, track: Track) -> Team:
    """What a team that is new is set against: the defaults, in its own namespace."""
    blank: Team = TEAM.parse({track: {}}, Place(None, "default", []))
    if blank.cluster and new.cluster:
        own = dataclasses.replace(blank.cluster, namespace=new.cluster.namespace, selector=new.cluster.selector)
        return dataclasses.replace(blank, cluster=own)
    return blank


def _proxy_of(policy: Policy) -> str | None:
    """Without its login."""
    proxy = policy.upstream_proxy
    return f"{proxy.url.host}:{proxy.url.port} except [{', '.join(sorted(proxy.except_))}]" if proxy else None


def _of_settings(old: Policy, new: Policy) -> Iterator[PolicyDifference]:
    yield from rules.compare("cage_floor", old.floor, new.floor)
    yield from Listed("cage", "closes")("cage_quarantined", list(old.quarantined), list(new.quarantined))
    yield from Replaced("cage", "opens")("cage_fleet", old.fleet, new.fleet)
    yield from Replaced("destinations", "opens")("cage_upstream_proxy", _proxy_of(old), _proxy_of(new))
    yield from Replaced("credentials", "opens")("cage_gateway_image", old.gateway_image, new.gateway_image)
    if old.ca_certificates != new.ca_certificates:
        yield PolicyDifference(
            "opens" if new.ca_certificates else "closes", "credentials", "cage_ca_certificates", "…", "…"
        )
    if old.stated_facts != new.stated_facts:  # they name resolvers and Services' addresses
        yield PolicyDifference("opens", "destinations", "cage_cluster_facts", "…", "…")
    if old.gate_identities and new.gate_identities:
        yield from Listed("waivers")("cage_gate_identities", old.gate_identities, new.gate_identities)
    elif old.gate_identities != new.gate_identities:
        rule = Replaced("waivers", "closes" if new.gate_identities else "opens")
        yield from rule("cage_gate_identities", old.gate_identities, new.gate_identities)


def _users(policy: Policy, team: str) -> list[str]:
    return [user for user, teams in policy.users.items() if team in teams]


def _of_host(old: Policy | None, new: Policy | None, track: Track, others: Sequence[Policy]) -> Iterator[_Found]:
    """`others` are the base's policies on this track. A new laptop shows none of their grants; a cluster does."""
    before, after = (policy.on_track(track) if policy else {} for policy in (old, new))
    for name in before.keys() - after.keys():
        yield name, track, PolicyDifference("opens", "cage", track, "the team is rolled out here", None)
    for name, team in after.items():
        if name not in before:
            yield name, track, PolicyDifference("changes", "cage", track, None, "the team is rolled out here")
        earlier = before.get(name) or _nearest(team, name, track, others)
        yield from ((name, track, found) for found in _of_team(earlier, team, track))
        if old and new and name in before and track == "workstation":
            for found in Listed("cage")("cage_users", _users(old, name), _users(new, name)):
                yield name, track, found._replace(direction="opens")  # one gains the grants, the other loses the cage
    if new:
        candidates = (list(_of_settings(own, new)) for own in ([old] if old else others))
        yield from ((None, None, found) for found in min(candidates, key=len, default=[]))


def _nearest(team: Team, name: str, track: Track, others: Sequence[Policy]) -> Team:
    """What a team is set against on a host that didn't have it."""
    known = [own.teams[name] for own in others if track == "workstation" and name in own.on_track(track)]
    return team if team in known else known[0] if known else _blank(team, track)


def compare(base: ResolvedInventory, head: ResolvedInventory) -> list[PlanRow]:
    """What opens comes first, the riskiest on top."""
    before, after = base.placed(), head.placed()
    others = {
        track: list({id(policy): policy for (_, own), policy in before.items() if own == track}.values())
        for track in TRACKS
    }
    by_pair: dict[tuple[int, int, Track], list[_Found]] = {}  # most hosts share their policy
    hosts: dict[_Found, dict[str, None]] = {}
    for host, track in {**before, **after}:
        old, new = before.get((host, track)), after.get((host, track))
        if (id(old), id(new), track) not in by_pair:
            by_pair[id(old), id(new), track] = list(_of_host(old, new, track, others[track]))
        for found in by_pair[id(old), id(new), track]:
            hosts.setdefault(found, {})[host] = None

    def place(row: PlanRow) -> tuple[int, int, str, str]:
        own = row.difference
        return DIRECTIONS.index(own.direction), RISKS.index(own.risk), row.team or "", str((row.track, *own[2:]))

    return sorted((PlanRow(*found, sorted(where)) for found, where in hosts.items()), key=place)
