from __future__ import annotations

from typing import ClassVar

from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._cluster.steps import gateway
from ..plugin_utils._action import Result, Spec
from ..plugin_utils._cluster import ClusterAction


class ActionModule(ClusterAction):
    argument_spec: ClassVar[Spec] = {
        **ClusterAction.argument_spec,
        "start_timeout": {"type": "float", "default": gateway.TIMEOUT},
    }

    def step(self, rollout: Rollout) -> Result:
        gateway.run(rollout, self.args["start_timeout"])
        return {"incomplete": sorted(set(rollout.incomplete))}
