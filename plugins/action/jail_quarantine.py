from __future__ import annotations

import time
from typing import ClassVar

from ..module_utils._base.notes import Note
from ..module_utils._base.quarantine import QuarantineOrder
from ..plugin_utils._action import DEFER_OPTION, POLICY_OPTIONS, Result, Spec
from ..plugin_utils._quarantine import REASON_OPTION, order_of
from ..plugin_utils._workstation import WorkstationAction


class ActionModule(WorkstationAction):
    argument_spec: ClassVar[Spec] = {
        **POLICY_OPTIONS,
        **DEFER_OPTION,
        **REASON_OPTION,
        "state": {"type": "str", "choices": ["present", "absent", "listed", "exactly_listed"], "default": "present"},
    }

    def act(self) -> Result:
        state, now = self.args["state"], time.time()
        policy = self.scope(needs_only=state in ("present", "absent"))
        if state == "exactly_listed":
            policy.only = ()  # or a listed team that the run leaves out would be released
        if state in ("present", "absent"):
            orders, expected = dict.fromkeys(policy.only, order_of(self, policy)), []
        else:
            orders = {team: order for team in policy.quarantined if (order := policy.listed_order(team, now))}
            expected = [team for team in orders if f"cage_team_{team}" in self.variables]
        releases_the_rest = state == "exactly_listed" and policy.has_whole_quarantine_list
        dropped = QuarantineOrder(False, now, "the inventory", "cage_quarantined no longer has the team")
        arguments = {
            "fleet": policy.fleet,
            "orders": {team: order._asdict() for team, order in orders.items()},
            "expected": expected,
            "for_the_rest": dropped._asdict() if releases_the_rest else None,
        }
        found = self.call("workstation_quarantine", arguments)
        result = self.report([Note(**note) for note in found["notes"]], found["changes"])
        not_here = [team for team in orders if team not in found["teams"]]
        return {**result, "changed": found["changed"], "teams": found["teams"], "not_here": not_here}
