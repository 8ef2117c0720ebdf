"""Stops a team on a cluster, and lets it go again. It goes by the namespaces' labels, and needs no policy.

Every write leaves the team no freer than it was, and a run that is repeated finishes the work.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from ..._base.errors import CageError, Message, NewerFormat
from ..._base.notes import Level
from ..._base.quarantine import QuarantineOrder
from ..._base.words import counted, some
from ..._evidence.blind_spots import BlindSpot
from ..._evidence.record import Evidence
from ..._kube.api import ATTEMPTS, ApiError
from ..._kube.writer import path_of
from ..._manifests import gateway, network, objects, quarantine, widening
from ..._manifests.objects import FLEET, TEAM, Object, Owner, ResourceKind, annotations_of, identity, labels_of, name_of
from ..._manifests.quarantine import HELD, LOG
from ..._policy.cluster import gateway_namespace
from ..gate import store
from ..gate.outboxes import ClusterOutboxes
from ..rollout.rollout import Rollout
from . import collect_gateway, preflight

_MAY_BE_HELD = (objects.DEPLOYMENT, objects.CRON_JOB, objects.QUOTA, *objects.NETWORK_GUARDS)
_DELETE_PODS = "cage_delete_pods=true"


def _annotated(item: Object, name: str, value: str | None) -> Object:
    kept = {key: text for key, text in annotations_of(item).items() if key != name}
    return {**item, "metadata": {**item["metadata"], "annotations": {**kept, **({name: value} if value else {})}}}


def _held(item: Object, spec: Mapping[str, object] | None = None) -> Object:
    return {**_annotated(item, HELD, "true"), "spec": {**item["spec"], **(spec or {})}}


class TeamNamespace:
    """One of a team's. It has a second while it moves."""

    def __init__(self, rollout: Rollout, team: str, live: Object) -> None:
        self.rollout, self.team, self.live, self.name = rollout, team, live, name_of(live)
        self.api, self.owner = rollout.view.api, Owner(rollout.policy.fleet, team)

    def _ours(self, kind: ResourceKind, namespace: str | None = None) -> list[Object]:
        labels = f"{FLEET}={self.owner.fleet}"
        return self.api.list(kind, namespace or self.name, labels=labels) if self.rollout.view.serves(kind) else []

    def _edit(self, live: Object, change: Callable[[Object], Object]) -> None:
        """Controllers write these objects too."""
        for _ in range(ATTEMPTS):
            try:
                if change(live) != live:
                    self.rollout.writer.replace(change(live), live)
            except ApiError as error:
                if error.status != 409:
                    raise
                live = self.api.request("GET", path_of(live))
            else:
                return
        raise CageError(f"{identity(live)} keeps changing", "run this playbook again")

    def _put(self, wanted: Object) -> None:
        self.rollout.writer.ensure(_held(wanted), self.api.find(path_of(wanted)))

    def _record(self, order: QuarantineOrder) -> None:
        def with_order(item: Object) -> Object:
            log = quarantine.log_in(item)
            return item if log.after(order) == log else _annotated(item, LOG, log.after(order).to_text())

        self._edit(self.live, with_order)

    def close_network(self) -> None:
        plain, cilium = quarantine.closed_network(self.owner, self.name, has_cilium=True)
        self._put(plain)
        if self.rollout.view.serves(objects.CILIUM_POLICY):
            self._put(cilium)

    def _suspend(self, kind: ResourceKind) -> None:
        for item in self._ours(kind):
            self._edit(item, partial(_held, spec=quarantine.SUSPENDED[kind.kind]))

    def _stop_gateway(self, outboxes: ClusterOutboxes | None) -> None:
        """That cuts the tunnels which are open. Its log goes with its pods, so it is read first."""
        running = self._ours(objects.DEPLOYMENT, gateway_namespace(self.name))
        for item in (item for item in running if name_of(item) == gateway.NAME):
            if item["spec"]["replicas"] and not self.rollout.check_mode:
                collect_gateway.one_team(self.rollout, self.team, outboxes)
                self._note("info", "the gateway is stopped, which cuts its open tunnels within half a minute")
            self._edit(item, partial(_held, spec={"replicas": 0}))

    def _note(self, level: Level, what: str, fix: str = "") -> None:
        self.rollout.note(level, Message(what, fix), self.team)

    def holes(self) -> Iterator[Message]:
        """Other people's policies, which are never changed, and pods that no policy binds."""
        view = self.rollout.view
        if inert := preflight.ignores_network_policy(view):
            yield Message(f"the team's network stays open: {inert.what}", f"add -e {_DELETE_PODS}")
        for kind in widening.KINDS:
            listed = view.if_readable(kind)
            if listed is None:
                yield Message(
                    f"whether {kind.plural}.{kind.group} keep the network open is unknown", "list them by hand"
                )
            for policy in listed or ():
                is_ours = name_of(policy) in (network.NAME, network.CILIUM_NAME) and FLEET in labels_of(policy)
                ways = [] if is_ours else widening.opens(policy, self.name, labels_of(self.live))
                if ways:
                    yield Message(f"{identity(policy)} may keep the team's {' and '.join(ways)} open", "delete it")
        for pod in view.running_pods(self.name):
            if pod["spec"].get("hostNetwork"):
                yield Message(f"{identity(pod)} is on its node's network, which stays open", f"add -e {_DELETE_PODS}")

    def _see_to_pods(self, *, delete: bool) -> None:
        pods = [pod for pod in self.rollout.view.running_pods(self.name) if "deletionTimestamp" not in pod["metadata"]]
        if pods and not delete:
            kept = f"{counted(len(pods), 'pod is', 'pods are')} kept for inspection ({some(map(name_of, pods))})"
            what = f"{kept}. Connections that they have open already survive under most CNIs, except through a gateway"
            self._note("warning", what, f"to end those, run this again with -e {_DELETE_PODS}")
        for pod in pods if delete else ():
            self.rollout.writer.delete(pod, grace=1)  # with 0, it would be forgotten before it had ended

    def stop(self, order: QuarantineOrder, outboxes: ClusterOutboxes | None, *, delete_pods: bool) -> None:
        """Each part is tried, whatever became of those before it."""
        parts = (
            partial(self._record, order),
            partial(self._put, quarantine.no_new_pods(self.owner, self.name)),
            partial(self._suspend, objects.CRON_JOB),
            partial(self._suspend, objects.DEPLOYMENT),
            partial(self._see_to_pods, delete=delete_pods),
            partial(self._stop_gateway, outboxes),
        )
        for part in parts:
            self.rollout.attempt(self.team, part)
        for hole in self.holes():
            self.rollout.note("error", hole, self.team)

    def _restart_window(self) -> None:
        """A team that was stopped was quiet, which must not count at the gate."""
        kept = store.evidence(self.api, self.owner.fleet, check_mode=self.rollout.check_mode)
        state = store.states(self.api, self.owner.fleet, check_mode=True).get(self.team).read()
        if not state:
            return None
        for _ in range(ATTEMPTS):
            stored = kept.get(self.team)
            evidence = stored.read() or Evidence(state.candidate.namespace, state.candidate.selector)
            evidence.note_blind_spot(BlindSpot("quarantine", self.name), self.rollout.clock())
            with contextlib.suppress(store.Overtaken):
                return kept.save(stored, evidence)
        raise store.Overtaken("evidence")

    def let_go(self, order: QuarantineOrder) -> None:
        """It opens nothing. It only lets the rollout write again what the policy asks for."""
        if quarantine.log_in(self.live).current:
            self._restart_window()
        held = [item for kind in _MAY_BE_HELD for item in self._ours(kind)]
        for item in (*held, *self._ours(objects.DEPLOYMENT, gateway_namespace(self.name))):
            if HELD in annotations_of(item):
                self._edit(item, partial(_annotated, name=HELD, value=None))
        self._record(order)


def namespaces_of(rollout: Rollout, team: str) -> list[TeamNamespace]:
    listed = rollout.view.api.list(objects.NAMESPACE, labels=f"{FLEET}={rollout.policy.fleet},{TEAM}={team}")
    return [TeamNamespace(rollout, team, item) for item in listed]


def stop(
    rollout: Rollout, orders: dict[str, QuarantineOrder], outboxes: ClusterOutboxes | None, *, delete_pods: bool = False
) -> list[str]:
    """Returns the teams that this cluster has. Every network is closed before anything else is done."""
    found = [own for team in orders for own in namespaces_of(rollout, team)]
    with rollout.writer.despite_quarantine():
        for own in found:
            rollout.attempt(own.team, own.close_network)
        for own in found:
            rollout.attempt(own.team, partial(own.stop, orders[own.team], outboxes, delete_pods=delete_pods))
    return list(dict.fromkeys(own.team for own in found))


def release(rollout: Rollout, teams: Sequence[str], order: QuarantineOrder) -> list[str]:
    found = [own for team in teams for own in namespaces_of(rollout, team)]
    for own in found:
        rollout.attempt(own.team, partial(own.let_go, order))
    return list(dict.fromkeys(own.team for own in found))


def uphold(rollout: Rollout, outboxes: ClusterOutboxes | None) -> None:
    """For a rollout: it imposes what the inventory asks for, and mends what someone has undone by hand."""
    listed = {team: rollout.policy.listed_order(team, rollout.clock()) for team in rollout.policy.quarantined}
    orders = {team: order for team, order in listed.items() if order}  # also of a team that has left the inventory
    for tenant in rollout.tenants:
        with contextlib.suppress(NewerFormat):  # the step itself will name that fault
            if order := rollout.quarantine_of(tenant):
                orders[tenant.name] = order
    stop(rollout, orders, outboxes)
