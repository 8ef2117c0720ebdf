"""The step of the role egress_gateway."""

from __future__ import annotations

import contextlib
import time
from functools import partial

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._gateway import envoy
from ..._kube.api import ApiError, Refusal
from ..._kube.writer import path_of
from ..._manifests import gateway, objects
from ..._manifests.objects import FLEET, GATEWAY, PREFIX, TEAM, Object, annotations_of, dig, labels_of, name_of
from ..._manifests.starting import is_rolled_out
from ..._policy.cluster import gateway_namespace
from ..rollout import live_gateway
from ..rollout.live_gateway import RIGHTS, LiveGateway
from ..rollout.rollout import Rollout, Tenant
from . import gateway_names, gateway_removal, gateway_trial
from .gateway_keys import GatewayKeys

TIMEOUT = 120.0  # seconds
_NUDGED = PREFIX + "changed-at"


class _TeamsGateway:
    def __init__(self, rollout: Rollout, tenant: Tenant, timeout: float) -> None:
        self.rollout, self.tenant, self.timeout, self.api = rollout, tenant, timeout, rollout.view.api
        self.wanted = tenant.gateway(rollout.policy, rollout.facts)
        self.namespace = gateway.namespace_for(tenant.cluster)
        self.live = LiveGateway(self.api, self.namespace)

    def _ensure(self, item: Object) -> bool:
        return self.rollout.writer.ensure(item, self.api.find(path_of(item)))

    def _claim_namespace(self) -> None:
        """One that someone has made to hold the keys is taken as it is. One that holds other work is not."""
        live = self.rollout.view.namespaces.get(self.namespace)
        is_new_to_us = live and GATEWAY not in labels_of(live)
        if is_new_to_us and (TEAM in labels_of(live or {}) or self.rollout.view.running_pods(self.namespace)):
            what = f"the namespace {self.namespace} is in use, and the gateway needs it for itself"
            raise CageError(what, "empty it, or change cluster.namespace")
        self.rollout.writer.ensure(self.wanted.namespace(), live)

    def _differs(self, secret: Object) -> bool:
        files = (dig(self.api.find(path_of(item)), "data") or {} for item in (secret, self.wanted.settings()))
        return list(files) != [secret["data"], self.wanted.settings()["data"]]

    def _nudge(self) -> None:
        """A kubelet looks for changed files once a minute, or when their pod changes."""
        for pod in self.live.ready_pods():
            pod["metadata"]["annotations"] = {**annotations_of(pod), _NUDGED: f"{time.time():.0f}"}
            with contextlib.suppress(ApiError):
                self.api.request("PUT", path_of(pod), pod)

    def _await(self, *, has_changed: bool) -> None:
        deadline = time.monotonic() + (self.timeout if has_changed else 0)
        version, path = envoy.version_of(self.wanted.plan), objects.DEPLOYMENT.path(self.namespace, gateway.NAME)
        while True:
            obstacle = self.live.obstacle(version)
            is_over = time.monotonic() > deadline or (obstacle and not obstacle.may_clear)
            if is_over or (not obstacle and is_rolled_out(self.api.request("GET", path))):
                break
            time.sleep(1)
        if obstacle:
            state = "is not all at work" if self.live.ready_pods() else "is down, so no host name can be reached"
            self.rollout.note(
                "warning", Message(f"the gateway {state}: {obstacle.what}", obstacle.fix), self.tenant.name
            )
            self.rollout.incomplete.append(self.tenant.name)

    def converge(self) -> None:
        """Trust comes before the certificate that needs it, and a key before the route that uses it."""
        rollout, wanted = self.rollout, self.wanted
        rollout.require_namespace(self.tenant)
        self._claim_namespace()
        keys = GatewayKeys(rollout, self.tenant, wanted)
        secret = wanted.secret(keys.files)
        differs, is_live = self._differs(secret), not rollout.check_mode
        if differs and is_live and self.live.ready_pods():
            gateway_trial.run(self.api, wanted.trial(keys.files), self.timeout)
        gateway_names.tell(rollout, self.tenant, has_changed=differs)
        if wanted.plan.learning and wanted.plan.proxy:
            what = "while the team learns, only the company's proxy keeps its agents from internal hosts"
            fix = "list the company's domains in cage_floor.forbid_destinations or in that proxy's except"
            rollout.note("warning", Message(what, fix), self.tenant.name)
        guards = wanted.guards()
        items = [*guards, *keys.trust(), *([secret] if keys.files else []), wanted.settings(), *wanted.service()]
        written = [item for item in items if self._ensure(item)]
        unneeded = [*([objects.CILIUM_POLICY] if len(guards) == 1 else []), *([] if keys.files else [objects.SECRET])]
        gateway_removal.delete_parts(rollout, self.namespace, unneeded)
        if not wanted.plan.opened:
            gateway_removal.delete_trust(rollout, self.tenant.name, self.tenant.namespace)
        if is_live and rollout.view.all(objects.NODE):
            if differs:
                self._nudge()
            self._await(has_changed=bool(written))


def _converge(rollout: Rollout, timeout: float, tenant: Tenant) -> None:
    own = gateway.namespace_for(tenant.cluster)
    try:
        if tenant.cluster.gateway:
            _TeamsGateway(rollout, tenant, timeout).converge()
        elif labels_of(rollout.view.namespaces.get(own, {})).get(FLEET) == rollout.policy.fleet:
            gateway_removal.remove(rollout, tenant.name, rollout.view.namespaces[own], tenant.namespace)
    except ApiError as error:
        raise CageError(error.what, RIGHTS if error.refusal is Refusal.NO_RIGHTS else error.fix) from None


def _clear_former(rollout: Rollout) -> None:
    """A team's former namespace keeps its guards until it is deleted, and so its gateway."""
    in_use = {team.cluster.namespace for team in rollout.policy.teams.values() if team.cluster}
    served = {*map(gateway_namespace, (*in_use, *rollout.view.namespaces))}
    for team, listed in live_gateway.namespaces(rollout.view, rollout.policy.fleet).items():
        for item in (item for item in listed if name_of(item) not in served and rollout.policy.selects(team)):
            if team in rollout.policy.on_track("cluster"):
                rollout.attempt(team, partial(gateway_removal.remove, rollout, team, item, None))
            else:
                what = f"the team is no longer in this cluster's inventory, and its gateway runs on in {name_of(item)}"
                rollout.note("warning", Message(what, f"run {command('remove', team)}"), team)


def run(rollout: Rollout, timeout: float = TIMEOUT) -> None:
    rollout.for_each_team([], partial(_converge, rollout, timeout))
    _clear_former(rollout)
