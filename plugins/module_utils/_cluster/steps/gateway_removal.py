"""Takes a gateway away. Its namespace stays, as it holds the keys that people have put there."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.words import some
from ..._kube.api import ApiError
from ..._kube.writer import path_of
from ..._manifests import gateway, objects
from ..._manifests.objects import FLEET, Object, ResourceKind, dig, labels_of, name_of
from ..rollout.compare import released
from ..rollout.live_gateway import LiveGateway
from ..rollout.rollout import Rollout

_PODS_END_WITHIN = 60  # seconds


def _delete_own(rollout: Rollout, path: str) -> None:
    live = rollout.view.api.find(path)
    if live and labels_of(live).get(FLEET) == rollout.policy.fleet:
        rollout.writer.delete(live)


def delete_parts(rollout: Rollout, namespace: str, kinds: Sequence[ResourceKind]) -> None:
    for kind in filter(rollout.view.serves, kinds):
        _delete_own(rollout, kind.path(namespace, gateway.NAME))


def delete_trust(rollout: Rollout, team: str, namespace: str, *, at_once: bool = False) -> None:
    """Pods of a template that still mounts it could not start without it."""
    path = objects.CONFIG_MAP.path(namespace, gateway.TRUST)
    if not rollout.view.api.find(path):
        return
    pods = [] if at_once else rollout.view.running_pods(namespace)
    mounting = [
        pod for pod in pods if any(dig(v, "configMap", "name") == gateway.TRUST for v in pod["spec"].get("volumes", ()))
    ]
    if mounting:
        what = f"the ConfigMap {gateway.TRUST} stays until no pod mounts it: {some(map(name_of, mounting))}"
        rollout.note("info", what, team)
    else:
        _delete_own(rollout, path)


def _end_pods(rollout: Rollout, team: str, live: LiveGateway) -> None:
    """They hold keys, so the policy that keeps others from them outlasts them."""
    deadline = time.monotonic() + _PODS_END_WITHIN
    while not rollout.check_mode and (pods := live.pods()):
        if time.monotonic() > deadline:
            raise CageError(
                "the gateway's pods are still ending, so its guards stay", f"run {command('site', team)} again"
            )
        for pod in pods:
            with contextlib.suppress(ApiError):  # it has gone meanwhile, or the wait will say that it hasn't
                live.api.request("DELETE", path_of(pod), {"gracePeriodSeconds": 1})
        time.sleep(0.5)


def remove(rollout: Rollout, team: str, namespace: Object, served: str | None, *, with_the_team: bool = False) -> None:
    """`served` is the team's own namespace, if it is still there."""
    name = name_of(namespace)
    pods = rollout.view.running_pods(served) if served and not with_the_team else []
    if using := some(name_of(pod) for pod in pods if gateway.is_used_by(pod["spec"], name)):
        what = f"the gateway is taken away, and the proxy variables of {using} still name it"
        rollout.note("warning", Message(what, "harden and restart those pods, unless this run replaces them"), team)
    delete_parts(rollout, name, (objects.DEPLOYMENT, objects.SERVICE, objects.DISRUPTION_BUDGET))
    _end_pods(rollout, team, LiveGateway(rollout.view.api, name))
    delete_parts(rollout, name, (objects.SECRET, objects.CONFIG_MAP, *objects.NETWORK_GUARDS))
    if served:
        delete_trust(rollout, team, served, at_once=with_the_team)
    current = rollout.view.api.find(path_of(namespace)) or namespace
    rollout.writer.replace(released(current), current)
    rollout.note("info", f"the namespace {name} is kept, with any keys that were put there", team)
