"""A cluster's outboxes. An event is delivered or stored before the cursor that led to it moves on."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from ..._kube.api import ATTEMPTS
from ..._record.delivery import Courier
from ..._record.ocsf import EventSource
from ..._record.outbox import Outbox
from ..rollout.rollout import Rollout
from . import store
from .store import Stored


class ClusterOutboxes:
    def __init__(self, rollout: Rollout, cluster: str, courier: Courier) -> None:
        self._fleet, self._cluster, self.courier = rollout.policy.fleet, cluster, courier
        self.store = store.events(rollout.view.api, self._fleet, check_mode=rollout.check_mode)

    def post(self, team: str, add: Callable[[Outbox, EventSource], None], listed: Stored[Outbox] | None = None) -> None:
        """`listed` spares a request, where the outbox has been read already."""
        source = EventSource(self._fleet, self._cluster, "cluster", team)
        for _ in range(ATTEMPTS):
            stored, listed = listed or self.store.get(team), None
            outbox = stored.read() or Outbox()
            add(outbox, source)
            self.courier.empty(outbox, source)
            with contextlib.suppress(store.Overtaken):
                return self.store.save(stored, outbox)
        raise store.Overtaken("events")
