"""Has the gateway's own Envoy validate a change, in a pod of its own, before the running ones are given it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence

from ..._base.errors import CageError
from ..._kube.api import Api, ApiError
from ..._kube.writer import path_of
from ..._manifests.objects import Object, dig, kind_of, namespace_of
from ..rollout.live_gateway import obstacle_of, status_of

_KEPT = "the gateway keeps its earlier policy"


def _clear(api: Api, items: Sequence[Object]) -> None:
    for item in reversed(items):
        with contextlib.suppress(ApiError):  # if it stays, the next trial can't be created, and says so
            api.request("DELETE", path_of(item), {"gracePeriodSeconds": 1})


def _create(api: Api, item: Object, deadline: float) -> None:
    """An earlier trial's pod may still be ending."""
    while api.find(path_of(item)) and time.monotonic() < deadline:
        time.sleep(0.5)
    api.request("POST", kind_of(item).path(namespace_of(item)), item)


def _await_verdict(api: Api, pod: Object, deadline: float) -> None:
    while dig(status_of(live := api.request("GET", path_of(pod))), "state", "terminated", "exitCode") != 0:
        obstacle = obstacle_of(live)
        if time.monotonic() > deadline or not obstacle.may_clear:
            raise CageError(f"{_KEPT}, as the new one did not pass validation: {obstacle.what}", obstacle.fix)
        time.sleep(0.5)


def run(api: Api, items: Sequence[Object], timeout: float) -> None:
    """The last of the items is the pod."""
    deadline = time.monotonic() + timeout
    _clear(api, items)
    try:
        for item in items:
            _create(api, item, deadline)
        _await_verdict(api, items[-1], deadline)
    finally:
        _clear(api, items)
