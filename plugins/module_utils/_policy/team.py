"""The schema of a team. With the sections it names, this is the one source of validation, defaults and reference."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from dataclasses import dataclass

from .._jail.toolchains import TOOLCHAINS
from .cluster import Cluster
from .egress import Destination, Track
from .kinds import Fault, ListOf, Record, Section, key
from .limits import MOST_CLUSTER_DESTINATIONS, MOST_WITH_RULES
from .values import DATE, choice
from .workstation import Workstation


@dataclass(frozen=True)
class Team(Section):
    egress: tuple[Destination, ...] = key(
        ListOf(Record(Destination, shorthand="host")), "Where agents may connect. All else is denied, on both tracks."
    )
    learn_until: datetime.date | None = key(
        DATE, "Through this day any public name passes, and is recorded. A cluster needs the gateway for it."
    )
    toolchains: tuple[str, ...] = key(
        ListOf(choice(*TOOLCHAINS), commas=True),
        "Brings these languages' tools from the home into the jail, read-only. Their registries belong in `egress`.",
    )
    workstation: Workstation | None = key(
        Record(Workstation), "Without this key the team skips workstations.", optional_section=True
    )
    cluster: Cluster | None = key(Record(Cluster), "Without this key the team skips clusters.", optional_section=True)

    def destinations(self, track: Track) -> tuple[Destination, ...]:
        return tuple(entry for entry in self.egress if track in entry.tracks)

    def _faults_on_clusters(self, cluster: Cluster) -> Iterator[Fault]:
        entries = self.destinations("cluster")
        if len(entries) > MOST_CLUSTER_DESTINATIONS:
            count = len(entries)
            what = f"the team has {count:,} destinations for clusters, and {MOST_CLUSTER_DESTINATIONS:,} is the most"
            yield "egress", what, "join addresses into ranges, give some tracks: [workstation], or split the team"
        with_rules = sum(len(entry.ports) or 1 for entry in entries if entry.rule_keys)
        if with_rules > MOST_WITH_RULES:
            what = f"the team has rules or keys for {with_rules} hosts and ports, and {MOST_WITH_RULES} is the most"
            yield "egress", what, "leave some as plain hosts, or split the team"
        placeholders = {entry.credential.env for entry in entries if entry.credential and cluster.gateway}
        for workload in cluster.workloads:
            for name in (name for name in workload.secret_env if name in placeholders):
                what = f"'{workload.name}' would hold the real {name}, which the gateway is to add"
                yield "cluster.workloads", what, "take it out of secret_env"

    def faults(self) -> Iterator[Fault]:
        if self.cluster:
            yield from self._faults_on_clusters(self.cluster)


TEAM = Record(Team)
