from __future__ import annotations

from typing import ClassVar

from ..module_utils._policy.egress import TRACKS
from ..module_utils._policy.kinds import plain
from ..plugin_utils._action import POLICY_OPTIONS, CageAction, Result, Spec


class ActionModule(CageAction):
    argument_spec: ClassVar[Spec] = {
        **POLICY_OPTIONS,
        "track": {"type": "str", "choices": list(TRACKS), "required": True},
    }

    def act(self) -> Result:
        policy = self.policy(self.args["track"])
        return {
            "teams": {name: plain(team) for name, team in policy.selected(self.args["track"]).items()},
            "users": {name: list(teams) for name, teams in policy.users.items()},
            "only": list(policy.only),
            "fleet": policy.fleet,
        }
