"""The step of the role network_policy."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_network

from ..._base.errors import Message
from ..._gate.state import State
from ..._manifests import gateway, network, objects, reach, widening
from ..._manifests.objects import FLEET, Object, identity, labels_of, name_of, namespace_of
from ..._policy.egress import Destination
from ..._policy.network import Network, overlaps
from ..gate import store
from ..gate.closings import Closings
from ..rollout.rollout import Rollout, Tenant
from ..rollout.view import ClusterView
from . import rights
from .old_way import OldWay, still_open


def other_policies(view: ClusterView) -> tuple[dict[str | None, list[Object]], list[str]]:
    """By namespace, with those for the whole cluster under None; and the kinds that may not be listed."""
    found: dict[str | None, list[Object]] = {}
    unreadable = []
    for kind in widening.KINDS:
        policies = view.if_readable(kind)
        if policies is None:
            unreadable.append(f"{kind.plural}.{kind.group}")
        for policy in policies or ():
            ours = name_of(policy) in (network.NAME, network.CILIUM_NAME) and FLEET in labels_of(policy)
            if not ours:
                found.setdefault(namespace_of(policy), []).append(policy)
    return found, unreadable


def namespace_labels(rollout: Rollout, tenant: Tenant) -> dict[str, str]:
    """In check mode the namespace may not have ours yet."""
    live = labels_of(rollout.view.namespaces.get(tenant.namespace, {}))
    return {**live, **tenant.owner.labels, "kubernetes.io/metadata.name": tenant.namespace}


def _cluster_ips(rollout: Rollout) -> list[Network]:
    """They stand in for the Services' ranges where those are unknown."""
    services = [] if rollout.facts.service_ranges else rollout.view.all(objects.SERVICE)
    return [ip_network(ip) for service in services for ip in service["spec"].get("clusterIPs") or () if ip != "None"]


def _neighbour(rollout: Rollout, tenant: Tenant, entry: Destination) -> str | None:
    """The other team whose namespace an entry points into."""
    namespace = entry.namespace or (entry.service or "").partition("/")[0]
    if not namespace or namespace == tenant.namespace:
        return None
    teams = rollout.policy.teams.items()
    return next((name for name, team in teams if team.cluster and team.cluster.namespace == namespace), None)


def _lets_in(rollout: Rollout, team: str, tenant: Tenant) -> bool:
    cluster = rollout.policy.teams[team].cluster
    return any(caller.namespace == tenant.namespace for caller in (cluster.ingress if cluster else ()))


def _warnings(rollout: Rollout, tenant: Tenant, others: dict[str | None, list[Object]]) -> Iterator[Message]:
    labels = namespace_labels(rollout, tenant)
    for policy in (*others.get(tenant.namespace, ()), *others.get(None, ())):
        directions = " and ".join(widening.opens(policy, tenant.namespace, labels))
        if directions:
            yield Message(f"{identity(policy)} widens the team's {directions}", "narrow or delete that policy")
    addresses = _cluster_ips(rollout)
    for entry in tenant.destinations:
        if entry.cidr and any(overlaps(address, entry.cidr) for address in addresses):
            yield Message(f"{entry.cidr} names Services, which no rule matches by address", "name them by service")
        neighbour = _neighbour(rollout, tenant, entry)
        if neighbour and not _lets_in(rollout, neighbour, tenant):
            yield Message(
                f"{entry} is in team {neighbour}'s namespace, which denies ingress ({entry.origin})",
                "add this namespace to that team's cluster.ingress",
            )


def wanted_for(rollout: Rollout, tenant: Tenant, old: OldWay) -> tuple[list[Object], list[Message]]:
    return network.render(tenant.owner, tenant.cluster, (*tenant.destinations, *old.entries), rollout.facts)


def _stored_state(rollout: Rollout, tenant: Tenant) -> State | None:
    """Only a team with a gateway needs it, or the right to read it."""
    states = store.states(rollout.view.api, rollout.policy.fleet, check_mode=True)
    return states.get(tenant.name).read() if tenant.cluster.gateway else None


def _converge(rollout: Rollout, tenant: Tenant, others: dict[str | None, list[Object]], closings: Closings) -> None:
    rollout.require_namespace(tenant)
    live = rollout.objects_of(tenant.name, objects.NETWORK_GUARDS)
    if not live:
        rollout.require_consent(tenant)
    old = still_open(rollout, tenant, _stored_state(rollout, tenant), live)
    wanted, warnings = wanted_for(rollout, tenant, old)
    if wanted:
        warnings += _warnings(rollout, tenant, others)
    for warning in (*warnings, *tenant.left_closed, *gateway.ways_round(tenant.cluster, tenant.egress)):
        rollout.note("warning", warning, tenant.name)
    if old.entries:
        rollout.note("info", str(old), tenant.name)
    rollout.converge(tenant, wanted, objects.NETWORK_GUARDS)
    if wanted:
        closings.tell(tenant, live, wanted)
        addresses, facts = _cluster_ips(rollout), rollout.facts
        if tenant.left_closed or any(reach.dead_end(e, facts) or e.cidr in addresses for e in tenant.destinations):
            rollout.incomplete.append(tenant.name)


def close_old_way(rollout: Rollout, tenant: Tenant, state: State) -> None:
    """In the run in which the gate has passed a team's change to its gateway."""
    live = rollout.objects_of(tenant.name, objects.NETWORK_GUARDS)
    if live:
        wanted, _ = wanted_for(rollout, tenant, still_open(rollout, tenant, state, live))
        rollout.converge(tenant, wanted, objects.NETWORK_GUARDS)


def run(rollout: Rollout) -> None:
    rollout.facts  # noqa: B018 (a failure to find them stops every team at once)
    (others, unreadable), closings = other_policies(rollout.view), Closings(rollout)
    for kind in unreadable:
        what = f"whether {kind} widen any team's egress is unknown, as these credentials may not list them"
        rollout.note("warning", Message(what, rights.APPLY_ROLES))
    rollout.for_each_team(objects.NETWORK_GUARDS, lambda tenant: _converge(rollout, tenant, others, closings))
