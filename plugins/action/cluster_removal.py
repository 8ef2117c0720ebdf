from __future__ import annotations

from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._cluster.steps import removal
from ..plugin_utils._cluster import ClusterAction


class ActionModule(ClusterAction):
    needs_only = True

    def step(self, rollout: Rollout) -> None:
        removal.run(rollout, self.outboxes(rollout))
