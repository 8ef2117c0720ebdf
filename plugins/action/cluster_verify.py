from __future__ import annotations

import secrets
from typing import ClassVar

from ..module_utils._cluster.proof import verify
from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._manifests.canary import CanarySettings
from ..plugin_utils._action import Result, Spec
from ..plugin_utils._cluster import ClusterAction
from ..plugin_utils._verify import VERIFY_OPTIONS, outcome


class ActionModule(ClusterAction):
    argument_spec: ClassVar[Spec] = {
        **ClusterAction.argument_spec,
        **VERIFY_OPTIONS,
        "image": {"type": "str", "default": "busybox:1.37.0"},
        "pull_secrets": {"type": "list", "elements": "str", "default": [], "no_log": False},
        "start_timeout": {"type": "float", "default": 120},
    }

    def step(self, rollout: Rollout) -> Result:
        args = self.args
        settings = CanarySettings(
            args["image"].strip(), tuple(args["pull_secrets"]), args["start_timeout"], secrets.token_hex(8)
        )
        canaries = settings if args["canaries"] and not rollout.check_mode else None
        records = verify.run(rollout, canaries, self.variables["inventory_hostname"], self.connect)
        outboxes = self.outboxes(rollout)
        result, notes = outcome(
            self,
            rollout.policy,
            "cluster",
            records,
            check_mode=rollout.check_mode,
            post=outboxes.post if outboxes else None,
        )
        rollout.notes.append(*notes)
        return result
