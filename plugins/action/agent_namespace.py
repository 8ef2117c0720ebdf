from __future__ import annotations

from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._cluster.steps import namespace
from ..plugin_utils._cluster import ClusterAction


class ActionModule(ClusterAction):
    def step(self, rollout: Rollout) -> None:
        namespace.run(rollout, self.outboxes(rollout))
