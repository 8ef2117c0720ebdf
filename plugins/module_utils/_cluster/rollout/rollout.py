"""What every step of a cluster's rollout shares: the teams, the live objects, and the changes and notes so far."""

from __future__ import annotations

import datetime
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.journal import Journal
from ..._base.notes import Level, Note
from ..._base.once import Once, once
from ..._base.quarantine import QuarantineOrder
from ..._gateway.manifests import IMAGE, GatewayObjects
from ..._gateway.plan import GatewayPlan
from ..._kube.api import Api, in_parallel
from ..._kube.connection import Unreachable
from ..._manifests import baseline, gateway, objects, quarantine, quota, runtime
from ..._manifests.objects import (
    FLEET,
    TEAM,
    GatewayOwner,
    Object,
    Owner,
    ResourceKind,
    identity,
    labels_of,
    name_of,
    namespace_of,
)
from ..._policy.cluster import Cluster
from ..._policy.egress import Destination
from ..._policy.facts import Facts, make_facts
from ..._policy.resolve import Policy
from . import live_facts
from .progress import Progress
from .view import ClusterView
from .writer import FleetWriter


@dataclass(frozen=True)
class Tenant:
    """One team on one cluster."""

    name: str
    owner: Owner
    cluster: Cluster
    egress: tuple[Destination, ...]
    learn_until: datetime.date | None = None

    @property
    def namespace(self) -> str:
        return self.cluster.namespace

    @property
    def destinations(self) -> tuple[Destination, ...]:
        """What its pods reach by themselves."""
        return gateway.direct(self.cluster, self.egress)

    @property
    def left_closed(self) -> list[Message]:
        return list(gateway.left_closed(self.cluster, self.egress, is_learning=bool(self.learn_until)))

    def gateway(self, policy: Policy, facts: Facts) -> GatewayObjects:
        plan = GatewayPlan(
            self.name, self.egress, facts, bool(self.learn_until), policy.forbidden, policy.upstream_proxy
        )
        image, owner = policy.gateway_image or IMAGE, GatewayOwner(policy.fleet, self.name)
        return GatewayObjects(owner, self.cluster, plan, image, policy.gateway_pull_secrets)


def tenants_of(policy: Policy) -> list[Tenant]:
    return [
        Tenant(name, Owner(policy.fleet, name), team.cluster, team.destinations("cluster"), team.learn_until)
        for name, team in policy.teams.items()
        if team.cluster and policy.selects(name)
    ]


class Rollout:
    def __init__(self, api: Api, policy: Policy, *, check_mode: bool, clock: Callable[[], float] = time.time) -> None:
        self.policy, self.check_mode, self.clock = policy, check_mode, clock
        self.tenants = tenants_of(policy)
        self.view = ClusterView(api)
        self.writer = FleetWriter(api, policy.fleet, check_mode=check_mode)
        self.notes: Journal[Note] = Journal()
        self.incomplete: Journal[str] = Journal()  # teams that are caged, but some of whose policy can't work here
        self.progress = Progress()
        self._owned: Once[ResourceKind, dict[str | None, list[Object]]] = Once()

    def note(self, level: Level, message: str | Message, team: str | None = None) -> None:
        self.notes.append(Note(level, str(message), team))

    @once
    def platform_facts(self) -> Facts:
        """The facts that pods and admission depend on, which cost no list."""
        return make_facts(live_facts.platform_facts(self.view), self.policy.stated_facts)

    @once
    def facts(self) -> Facts:
        entries = (entry for tenant in self.tenants for entry in (*tenant.egress, *gateway.as_entries(tenant.cluster)))
        services = (entry.service for entry in entries if entry.service)
        caged = (team.cluster.namespace for team in self.policy.teams.values() if team.cluster)
        found = {**live_facts.platform_facts(self.view), **live_facts.network_facts(self.view, services, caged)}
        return make_facts(found, self.policy.stated_facts)

    @once
    def runtimes(self) -> dict[str, runtime.RuntimeChoice]:
        needed = any(tenant.cluster.isolation != "shared" for tenant in self.tenants)
        nodes, classes = (self.view.all(kind) if needed else [] for kind in (objects.NODE, objects.RUNTIME_CLASS))
        return {
            tenant.name: runtime.choose(self.policy.fleet, tenant.cluster, nodes, classes) for tenant in self.tenants
        }

    def owned(self, kind: ResourceKind) -> dict[str | None, list[Object]]:
        """This fleet's objects of a kind, by team. A team that has taken over a namespace has all that is in it."""

        def find() -> dict[str | None, list[Object]]:
            holders: dict[str | None, str] = {tenant.namespace: tenant.name for tenant in self.tenants}
            by_team: dict[str | None, list[Object]] = {}
            for item in self.view.all(kind, f"{FLEET}={self.policy.fleet}"):
                by_team.setdefault(holders.get(namespace_of(item)) or labels_of(item).get(TEAM), []).append(item)
            return by_team

        return self._owned.get(kind, find)

    def objects_of(self, team: str | None, kinds: Sequence[ResourceKind]) -> list[Object]:
        return [item for kind in kinds for item in self.owned(kind).get(team, ())]

    def attempt(self, team: str | None, work: Callable[[], object]) -> bool:
        """One team's failure is noted, and doesn't stop the others. Losing the server does."""
        try:
            work()
        except Unreachable:
            raise
        except CageError as error:
            self.note("error", error.message, team)
            return False
        return True

    @once
    def namespaces_by_team(self) -> dict[str, list[Object]]:
        found: dict[str, list[Object]] = {}
        for item in self.view.namespaces.values():
            if labels_of(item).get(FLEET) == self.policy.fleet and TEAM in labels_of(item):
                found.setdefault(labels_of(item)[TEAM], []).append(item)
        return found

    def quarantine_of(self, tenant: Tenant) -> QuarantineOrder | None:
        """Neither another namespace nor another name takes a team out of it."""
        own = (*self.namespaces_by_team.get(tenant.name, ()), self.view.namespaces.get(tenant.namespace))
        stored = (quarantine.log_in(item).current for item in own if item)
        return next(filter(None, stored), None) or self.policy.listed_order(tenant.name, self.clock())

    def for_each_team(
        self, kinds: Sequence[ResourceKind], work: Callable[[Tenant], None], *, only_reads: bool = False
    ) -> None:
        """Teams go side by side. First `kinds` are listed side by side, and a failure there stops every team.

        Work that writes passes over a team in quarantine.
        """
        namespaces = self.view.namespaces
        in_parallel(self.owned, kinds)

        def guarded(tenant: Tenant) -> None:
            self._check_fleet(tenant, labels_of(namespaces.get(tenant.namespace, {})))
            if not only_reads and (order := self.quarantine_of(tenant)):
                fix = f"when that is over, run {command('release', tenant.name)}"
                self.note("warning", Message(f"the team is not rolled out, as it is {order}", fix), tenant.name)
            else:
                work(tenant)

        self.progress.over("teams", lambda tenant: self.attempt(tenant.name, partial(guarded, tenant)), self.tenants)

    def _check_fleet(self, tenant: Tenant, labels: dict[str, str]) -> None:
        if labels.get(FLEET, self.policy.fleet) != self.policy.fleet:
            raise CageError(
                f"the namespace {tenant.namespace} belongs to the fleet '{labels[FLEET]}', and is left as it is",
                "change cluster.namespace, or cage_fleet",
            )
        holder = labels.get(TEAM, tenant.name)
        if holder != tenant.name and any(problem.team == holder for problem in self.policy.problems):
            what = f"the namespace {tenant.namespace} is team {holder}'s, whose policy has an error"
            raise CageError(what, "mend that first, or change cluster.namespace")

    def require_namespace(self, tenant: Tenant) -> None:
        if tenant.namespace not in self.view.namespaces and not self.check_mode:
            raise CageError(f"the namespace {tenant.namespace} isn't there", "run the role agent_namespace first")

    def note_oversized(self, tenant: Tenant) -> set[str]:
        """Notes an error for each workload that the quota has no room for, and returns their names."""
        choice = self.runtimes[tenant.name]
        refusals = quota.refusals(tenant.cluster, choice.name, choice.overhead)
        for refusal in refusals.values():
            self.note("error", Message(f"{refusal.what}, and that workload is skipped", refusal.fix), tenant.name)
        return set(refusals)

    def refused_pods(self, tenant: Tenant) -> str | None:
        """The running pods that the baseline would refuse, each with why."""
        if tenant.namespace not in self.view.namespaces:
            return None
        pods = self.view.running_pods(tenant.namespace)
        over = baseline.over_quota(pods, tenant.cluster)
        refused = [f"all together (they need more {' and '.join(over)} than cluster.quota allows)"] if over else []
        for pod in pods:
            faults = baseline.violations(pod, tenant.cluster, self.runtimes[tenant.name].name)
            if faults:
                refused.append(f"{name_of(pod)} ({'; '.join(faults)})")
        return f"the baseline would refuse these running pods: {', '.join(refused)}" if refused else None

    def require_consent(self, tenant: Tenant) -> None:
        """A namespace that we have never touched, with pods that don't fit, is not cut without being adopted first."""
        namespace = self.view.namespaces.get(tenant.namespace)
        refused = (
            namespace and FLEET not in labels_of(namespace) and not tenant.cluster.adopt and self.refused_pods(tenant)
        )
        if refused:
            raise CageError(
                f"the namespace {tenant.namespace} is in use and was not closed: {refused}",
                "set cluster.adopt: true, which only warns, and remove it when the pods are ready",
            )

    def converge(self, tenant: Tenant, wanted: Sequence[Object], kinds: Sequence[ResourceKind]) -> None:
        """Write in order and delete last. A failure stops there, so no guard goes before its successor is in."""
        live = {identity(item): item for item in self.objects_of(tenant.name, kinds)}
        for item in wanted:
            known = self.view.namespaces.get(name_of(item)) if item["kind"] == "Namespace" else None
            self.writer.ensure(item, live.pop(identity(item), known))
        for item in live.values():
            if namespace_of(item) == tenant.namespace:
                self.writer.delete(item)
