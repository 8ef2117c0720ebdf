"""Starts the canary pods, runs commands in them, and takes them away whatever happens."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..._evidence.calls import seconds
from ..._manifests import objects
from ..._manifests.canary import ANSWER, LIFETIME, Settings
from ..._manifests.objects import CANARY, Object, dig, identity, labels_of
from ..._policy.problems import CageError
from .. import execute
from ..api import Api, ApiError
from ..writer import path_of

RIGHTS = "bind the roles agentcage-verify and agentcage-verify-home of docs/rbac.yml"
_HOPELESS = re.compile("ErrImage|ImagePull|InvalidImageName|CreateContainer|RunContainer")


def _create(api: Api, item: Object, deadline: float) -> Object:
    """A canary that is in the way is a killed run's, or one whose run will now say that it couldn't look."""
    while True:
        try:
            return api.request("POST", objects.kind_of(item).path(objects.namespace_of(item)), item)
        except ApiError as error:
            if error.lacks_rights:
                raise CageError(f"we may not create {identity(item)}. Fix: {RIGHTS}") from None
            # A new namespace gets its default ServiceAccount a moment later.
            if (
                not (error.status == 409 or "error looking up service account" in str(error))
                or time.monotonic() > deadline
            ):
                raise
        other = api.find(path_of(item))
        if other and CANARY not in labels_of(other):
            raise CageError(f"{identity(item)} is someone else's. Fix: rename it")
        if other and labels_of(other)[CANARY] == labels_of(item)[CANARY]:
            return other  # our own write, whose answer was lost
        if other:
            _delete(api, other)
        time.sleep(0.5)


def _delete(api: Api, live: Object) -> None:
    try:
        api.request(
            "DELETE", path_of(live), {"gracePeriodSeconds": 0, "preconditions": {"uid": live["metadata"]["uid"]}}
        )
    except ApiError as error:
        if error.status not in (404, 409):
            raise


@contextlib.contextmanager
def created(api: Api, item: Object, settings: Settings) -> Iterator[Object]:
    live = _create(api, item, time.monotonic() + min(settings.timeout, 20))
    try:
        yield live
    finally:
        with contextlib.suppress(CageError):  # it ends by itself, and the next run deletes it
            _delete(api, live)


def check_services(services: Iterable[Object], pod: Object) -> None:
    """Most Services send nothing to a pod that isn't ready."""
    for service in services:
        spec, here = service["spec"], objects.namespace_of(service) == objects.namespace_of(pod)
        selects = here and spec.get("selector") and objects.matches(spec["selector"], labels_of(pod))
        if selects and spec.get("publishNotReadyAddresses"):
            raise CageError(
                f"{identity(service)} would send it the team's traffic. Fix: narrow that Service's selector"
            )


def sweep(api: Api, namespace: str, now: float) -> None:
    """What a killed run left beside the listener."""
    for kind in (objects.POD, objects.NETWORK_POLICY):
        for item in api.list(kind, namespace, labels=CANARY):
            if now - seconds(item["metadata"]["creationTimestamp"]) > LIFETIME:
                _delete(api, item)


def _obstacle(pod: Object) -> tuple[str | None, bool]:
    """Why it isn't running, and whether waiting may help."""
    states = [status["state"] for status in dig(pod, "status", "containerStatuses") or ()]
    if states and all("running" in state for state in states) and dig(pod, "status", "podIP"):
        return None, False
    if not objects.is_running(pod) or any("terminated" in state for state in states):
        return "it ended at once. Fix: set cage_canary_image to an image with BusyBox", False
    reason = next(filter(None, (dig(state, "waiting", "reason") for state in states)), None)
    if reason and _HOPELESS.match(reason):
        return f"{reason}. Fix: set cage_canary_image to a BusyBox image that the nodes can pull", False
    messages = (
        entry.get("message") for entry in dig(pod, "status", "conditions") or () if entry["type"] == "PodScheduled"
    )
    return f"{reason or next(messages, None) or 'it is pending'}. Fix: see the namespace's events", True


@dataclass(frozen=True)
class Pod:
    api: Api
    live: Object
    word: str

    @classmethod
    def once_running(cls, api: Api, live: Object, settings: Settings) -> Pod:
        deadline = time.monotonic() + settings.timeout
        while True:
            obstacle, may_pass = _obstacle(live)
            if not obstacle:
                return cls(api, live, settings.word)
            if not may_pass or time.monotonic() > deadline:
                raise CageError(f"the pod didn't start: {obstacle}")
            time.sleep(0.3)
            live = api.request("GET", path_of(live))

    @property
    def address(self) -> str:
        return str(self.live["status"]["podIP"])

    def run(self, script: str, *arguments: object, container: str = "canary") -> str:
        command = ["sh", "-c", f"exec 2>&1; {script}; true", "sh", *map(str, arguments)]
        return b"".join(execute.stream(self.api, self.live, container, command, RIGHTS)).decode(errors="replace")

    def reaches(self, address: str, port: int) -> bool:
        return ANSWER in self.run("printf 'GET / HTTP/1.0\\r\\n\\r\\n' | timeout 4 nc -w 2 $1 $2", address, port)

    def resolves(self) -> bool:
        """Asks for the API server's own name, in the cluster's domain."""
        domain = "$(grep -o ' svc[.][^ ]*' /etc/resolv.conf | head -n 1 | cut -c2-)"
        script = f"domain={domain}; timeout 6 nslookup -type=a kubernetes.default.${{domain:-svc.cluster.local}}"
        return "Name:" in self.run(script) or "Name:" in self.run(script.replace("-type=a", "-type=aaaa"))
