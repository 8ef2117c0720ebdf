"""`cage_floor`: the limits that no team may go below without a dated exception."""

from __future__ import annotations

import datetime
import ipaddress
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .._base import addresses, variables
from .._base.errors import Message
from .._base.names import METADATA_NAMES, domain_of, is_wildcard
from .._base.notes import Note
from .._jail.agents import AGENTS
from .cluster import CHECKS, ISOLATIONS, Isolation
from .kinds import Fault, Invalid, ListOf, Record, Section, key
from .network import HOST_OR_NETWORK, Network, host_or_network, overlaps, under
from .problems import Problem
from .team import Team
from .values import BOOLEAN, DATE, DURATION, TEAM_NAME, TEXT, Duration, choice

GRANTS = (
    *("rw_maps", "ro_maps", "env", "private_hosts", "local_ports", "publish_ports", "token", "adopt"),
    *("learn_until", "credential", "push", "wildcards", "ingress", "token_audiences"),
)
_MEASURES = ("isolation", "observe_for", "monitor_for", "learn_for", "gateway")
_VALUES = {
    "destination": host_or_network,
    "grant": choice(*GRANTS, "push_credentials").convert,
    "waiver": choice(*CHECKS).convert,
}

METADATA_ADDRESSES = tuple(map(ipaddress.ip_network, addresses.METADATA))
# Wider than this is "everything" in pieces, such as 0.0.0.0/1 with 128.0.0.0/1.
_WIDEST_PREFIX = {4: 8, 6: 16}


@dataclass(frozen=True)
class FloorException(Section):
    team: str = key(TEAM_NAME, "The team that it is for.", required=True)
    rule: str = key(choice(*_MEASURES, *_VALUES), "The limit that is lifted.", required=True)
    value: str | None = key(TEXT, "Which destination, grant or waiver, exactly as the error names it.")
    reason: str = key(TEXT, "Why.", required=True)
    until: datetime.date = key(DATE, "The last day of the exception.", required=True)

    def faults(self) -> Iterator[Fault]:
        if (self.rule in _VALUES) != (self.value is not None):
            yield "value", f"only the rules {', '.join(_VALUES)} take a value, and they need one", "add or remove it"
        elif self.value is not None:
            try:
                _VALUES[self.rule](self.value)
            except Invalid as fault:
                yield "value", fault.what, fault.fix

    def covers(self, team: str, breach: Breach) -> bool:
        if (self.team, self.rule) != (team, breach.rule):
            return False
        return self.value is None or str(_VALUES[self.rule](self.value)) == breach.value


@dataclass(frozen=True)
class Floor(Section):
    min_isolation: Isolation = key(choice(*ISOLATIONS), "The least `cluster.isolation`.", "shared")
    min_observe_for: Duration = key(DURATION, "The shortest `gate.observe_for`.", "0s")
    min_monitor_for: Duration = key(DURATION, "The shortest `gate.monitor_for`.", "0s")
    max_learn_for: Duration | None = key(DURATION, "How far ahead `learn_until` may lie.")
    require_gateway: bool = key(BOOLEAN, "Every team on a cluster must have `cluster.gateway`.", False)
    forbid_grants: tuple[str, ...] = key(
        ListOf(choice(*GRANTS), commas=True), "Keys that no team may use, and wildcards in `host`."
    )
    forbid_destinations: tuple[str | Network, ...] = key(
        ListOf(HOST_OR_NETWORK, commas=True), "Domains and ranges that no destination may touch."
    )
    forbid_waivers: tuple[str, ...] = key(ListOf(choice(*CHECKS), commas=True), "Checks that no team may waive.")
    exceptions: tuple[FloorException, ...] = key(ListOf(Record(FloorException)), "Each lifts one limit for one team.")


FLOOR = Record(Floor)


@dataclass(frozen=True)
class Breach:
    rule: str
    value: str | None
    path: str
    what: str
    fix: str = "remove it"
    refused: bool = True  # else it only warns, and verify fails the control


def push_exception(team: str, exceptions: Iterable[FloorException], today: datetime.date) -> FloorException | None:
    """The one in force that lets a team's agents have a credential that pushes."""
    breach = Breach("grant", "push_credentials", "", "")
    return next((own for own in exceptions if own.covers(team, breach) and own.until >= today), None)


def _why_forbidden(target: str | Network, floor: Floor) -> str | None:
    if isinstance(target, str):
        # The jail allows a name's subdomains too, so a parent domain reaches what lies under it.
        for name in (*METADATA_NAMES, *floor.forbid_destinations):
            if isinstance(name, str) and (under(target, name) or under(name, target)):
                return f"reaches {name}, " + (
                    "the metadata service" if name in METADATA_NAMES else "which the floor forbids"
                )
        return None
    if target.prefixlen < _WIDEST_PREFIX[target.version]:
        return "is so wide that it opens the cage"
    for other in (*METADATA_ADDRESSES, *floor.forbid_destinations):
        if not isinstance(other, str) and overlaps(target, other):
            cloud = "a metadata address, where clouds hand out credentials"
            return f"reaches {other}, " + (cloud if other in METADATA_ADDRESSES else "which the floor forbids")
    return None


def _destinations(team: Team, floor: Floor) -> Iterator[Breach]:
    targets: list[tuple[str, str | Network | None]] = []
    for entry in team.egress:
        targets += [
            (f"{entry.origin}.host", entry.host and domain_of(entry.host)),
            (f"{entry.origin}.cidr", entry.cidr),
        ]
    if team.workstation:
        targets += [(f"{team.workstation.origin}.private_hosts", host) for host in team.workstation.private_hosts]
        targets += [(f"{own.origin}.hosts", host) for own in team.workstation.other_agents for host in own.hosts]
        agents = team.workstation.agents
        targets += [(f"{team.workstation.origin}.agents", host) for agent in agents for host in AGENTS[agent].hosts]
    for path, target in targets:
        why = target and _why_forbidden(target, floor)
        if why:
            yield Breach(
                "destination",
                str(target),
                path,
                f"{target} {why}",
                "name only other agents" if path.endswith(".agents") else "name a narrower destination",
            )


def _grants(team: Team, floor: Floor) -> Iterator[Breach]:
    sections: list[Section] = [team, *team.egress, *(entry.git for entry in team.egress if entry.git)]
    sections += [team.cluster] if team.cluster else []
    for entry in team.egress:
        if "wildcards" in floor.forbid_grants and entry.host and is_wildcard(entry.host):
            yield Breach("grant", "wildcards", f"{entry.origin}.host", "the floor forbids wildcards", "list the names")
    if team.workstation:
        sections += [team.workstation, *team.workstation.projects]
        for name in (variables.name_of(entry) for entry in team.workstation.env):
            if variables.can_push(name):
                path = f"{team.workstation.origin}.env"
                yield Breach("grant", "push_credentials", path, f"{name} would let the agent push")
    for workload in team.cluster.workloads if team.cluster else ():
        for name in filter(variables.can_push, workload.secret_env):
            what = f"{name} lets the agent of {workload.name} push"
            yield Breach("grant", "push_credentials", f"{workload.origin}.secret_env", what, refused=False)
    for section in sections:
        for grant in floor.forbid_grants:
            if getattr(section, grant, None):
                yield Breach("grant", grant, f"{section.origin}.{grant}", f"the floor forbids {grant}")


def _learning(team: Team, floor: Floor, today: datetime.date) -> Iterator[Breach]:
    if team.learn_until and floor.max_learn_for:
        latest = today + datetime.timedelta(days=min(floor.max_learn_for.seconds // 86400, 36500))
        if team.learn_until > latest:
            what = f"{team.learn_until} lies further ahead than the floor's {floor.max_learn_for}"
            yield Breach("learn_for", None, f"{team.origin}.learn_until", what, f"use {latest} at the latest")


def _cluster(team: Team, floor: Floor, today: datetime.date) -> Iterator[Breach]:
    if not team.cluster:
        return
    cluster, gate = team.cluster, team.cluster.gate
    if ISOLATIONS.index(cluster.isolation) < ISOLATIONS.index(floor.min_isolation):
        what = f"{cluster.isolation} is weaker than the floor's {floor.min_isolation}"
        yield Breach("isolation", None, f"{cluster.origin}.isolation", what, f"use {floor.min_isolation}")
    if floor.require_gateway and not cluster.gateway:
        yield Breach("gateway", None, f"{cluster.origin}.gateway", "the floor requires the gateway", "set it to true")
    for name, own, least in (
        ("observe_for", gate.observe_for, floor.min_observe_for),
        ("monitor_for", gate.monitor_for, floor.min_monitor_for),
    ):
        if own < least:
            yield Breach(name, None, f"{gate.origin}.{name}", f"{own} is under the floor's {least}", f"use {least}")
    for waiver in gate.waive:
        if waiver.check in floor.forbid_waivers and waiver.until >= today:
            yield Breach("waiver", waiver.check, waiver.origin, f"the floor forbids waiving {waiver.check}")


def judge(name: str, team: Team, floor: Floor, today: datetime.date) -> Iterator[Problem | Note]:
    """A problem for each breach of the floor, or a note where an exception covers it or it only warns."""
    over_time = (*_learning(team, floor, today), *_cluster(team, floor, today))
    for breach in (*_destinations(team, floor), *_grants(team, floor), *over_time):
        covering = [exception for exception in floor.exceptions if exception.covers(name, breach)]
        last = max(covering, key=lambda exception: exception.until, default=None)
        if last and last.until >= today:
            yield Note("info", f"floor exception until {last.until} ({last.reason}): {breach.what}", name)
            continue
        if last:
            what, fix = f"{breach.what}, and its exception ended on {last.until}", f"renew {last.origin}"
        else:
            value = f', value: "{breach.value}"' if breach.value else ""
            line = f"{{team: {name}, rule: {breach.rule}{value}, reason: ..., until: YYYY-MM-DD}}"
            what, fix = breach.what, f"add {line} to cage_floor.exceptions"
        if breach.refused:
            yield Problem(name, breach.path, what, f"{breach.fix}, or {fix}")
        else:
            warning = Message(f"{what}, so verify fails no_push ({breach.path})", f"{breach.fix}, or {fix}")
            yield Note("warning", str(warning), name)
