from __future__ import annotations

from typing import ClassVar

from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._cluster.steps import quarantine
from ..module_utils._policy.egress import Track
from ..module_utils._policy.resolve import Policy
from ..plugin_utils._action import Result, Spec
from ..plugin_utils._cluster import ClusterAction
from ..plugin_utils._quarantine import REASON_OPTION, order_of


class ActionModule(ClusterAction):
    argument_spec: ClassVar[Spec] = {
        **ClusterAction.argument_spec,
        **REASON_OPTION,
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "delete_pods": {"type": "bool", "default": False},
    }

    def policy(self, *tracks: Track, needs_only: bool = False, lenient: bool = False) -> Policy:
        return self.scope(needs_only=True)

    def step(self, rollout: Rollout) -> Result:
        order, teams = order_of(self, rollout.policy), rollout.policy.only
        if order.is_on:
            orders = dict.fromkeys(teams, order)
            found = quarantine.stop(rollout, orders, self.outboxes(rollout), delete_pods=self.args["delete_pods"])
        else:
            found = quarantine.release(rollout, teams, order)
        return {"teams": found, "not_here": [team for team in teams if team not in found]}
