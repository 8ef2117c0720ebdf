"""A team's gateway as it runs: its pods, and their logs."""

from __future__ import annotations

from ..._base.errors import Message
from ..._base.times import stamp
from ..._gateway import log
from ..._kube.api import Api, ApiError
from ..._kube.writer import path_of
from ..._manifests import objects
from ..._manifests.gateway import POD_LABELS
from ..._manifests.objects import FLEET, GATEWAY, Object, dig, labels_of, name_of
from ..._manifests.starting import Obstacle, condition
from .view import ClusterView

RIGHTS = "bind the role agentcage-gateway of docs/rbac.yml"


def namespaces(view: ClusterView, fleet: str) -> dict[str, list[Object]]:
    """Those of the fleet's gateways, by team. One that has moved to another namespace may have two."""
    found: dict[str, list[Object]] = {}
    for item in view.namespaces.values():
        if labels_of(item).get(FLEET) == fleet and GATEWAY in labels_of(item):
            found.setdefault(labels_of(item)[GATEWAY], []).append(item)
    return found


def status_of(pod: Object) -> Object:
    return next(iter(dig(pod, "status", "containerStatuses") or ()), {})


def obstacle_of(pod: Object) -> Obstacle:
    """For a pod that isn't ready."""
    status, name = status_of(pod), name_of(pod)
    ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated")
    reason = dig(status, "state", "waiting", "reason") or ""
    if "Image" in reason:
        return Obstacle(
            f"{name} can't get its image ({reason})", "set cage_gateway_image to a copy that the nodes can pull"
        )
    if ended:
        said = " ".join(str(ended.get("message") or ended.get("reason")).split())[-400:]
        return Obstacle(f"Envoy ended in {name}: {said}", "check that cage_gateway_image is Envoy 1.40 or newer")
    unscheduled = dig(condition(pod, "PodScheduled", "False"), "message")
    fix = f"run kubectl describe pod -n {objects.namespace_of(pod)} {name}"
    return Obstacle(f"{name} is not ready ({unscheduled or reason or 'starting'})", fix, may_clear=True)


class LiveGateway:
    def __init__(self, api: Api, namespace: str) -> None:
        self.api, self.namespace = api, namespace

    def pods(self) -> list[Object]:
        """Those that are ending too."""
        return self.api.list(objects.POD, self.namespace, labels=",".join(map("=".join, POD_LABELS.items())))

    def ready_pods(self) -> list[Object]:
        return [pod for pod in self.pods() if condition(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]]

    def log(
        self, pod: Object, *, since: float | None = None, lines: int | None = None, previous: bool = False
    ) -> bytes:
        query = {"timestamps": "true", "sinceTime": since and stamp(since), "tailLines": lines, "previous": previous}
        return self.api.read(f"{path_of(pod)}/log", query)

    def version_in(self, pod: Object) -> str | None:
        """A busy gateway's last probe may lie many lines back."""
        return next(filter(None, (log.version_in(self.log(pod, lines=count)) for count in (50, 50_000))), None)

    def obstacle(self, version: str) -> Obstacle | None:
        """Why not every pod serves this version of the configuration."""
        pods = [pod for pod in self.pods() if objects.is_running(pod) and "deletionTimestamp" not in pod["metadata"]]
        if not pods:
            return Obstacle("no pod is running", f"run kubectl get events -n {self.namespace}", may_clear=True)
        for pod in pods:
            if not condition(pod, "Ready"):
                return obstacle_of(pod)
            try:
                if self.version_in(pod) != version:
                    fix = f"run kubectl logs -n {self.namespace} {name_of(pod)}"
                    return Obstacle(f"{name_of(pod)} has not taken up the policy yet", fix, may_clear=True)
            except ApiError as error:
                what = Message(f"the log of {name_of(pod)} can't be read: {error.what}", error.fix and RIGHTS)
                return Obstacle(what.what, what.fix, may_clear=not error.fix)
        return None
