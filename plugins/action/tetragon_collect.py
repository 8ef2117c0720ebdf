from __future__ import annotations

import json
from typing import Any, ClassVar

from ansible.module_utils.urls import open_url

from ..module_utils._cluster.rollout import Rollout
from ..module_utils._cluster.steps import collect
from ..module_utils._policy.problems import CageError
from ..plugin_utils._action import Result, Spec
from ..plugin_utils._cluster import ClusterAction


class ActionModule(ClusterAction):
    argument_spec: ClassVar[Spec] = {**ClusterAction.argument_spec, "webhook": {"type": "str", "no_log": True}}
    lenient = True

    def _post(self, team: str, kills: list[dict[str, Any]]) -> None:
        cluster = self.variables["inventory_hostname"]
        text = "\n".join([f"{team} on {cluster}:", *(kill["text"] for kill in kills)])
        # Chat tools read <...> as links and mentions, and the agent chose some of these words.
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        body = json.dumps({"text": text, "cluster": cluster, "team": team, "kills": kills})
        try:
            open_url(self.args["webhook"], body, {"Content-Type": "application/json"}, "POST", timeout=20).close()
        except Exception as error:  # its text may quote the URL, which is a secret
            why = getattr(error, "code", None) or type(error).__name__
            raise CageError(f"the webhook failed ({why}); the next collect sends these kills again") from None

    def step(self, rollout: Rollout) -> Result:
        return collect.run(rollout, self._post if self.args["webhook"] else None)
