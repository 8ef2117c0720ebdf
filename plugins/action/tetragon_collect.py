from __future__ import annotations

import json
from collections.abc import Sequence
from typing import ClassVar

from ansible.module_utils.urls import open_url

from ..module_utils._base.errors import CageError
from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._cluster.steps import collect
from ..module_utils._gate.kills import ExplainedKill
from ..plugin_utils._action import Result, Spec
from ..plugin_utils._cluster import ClusterAction
from ..plugin_utils._events import EVENT_OPTIONS, courier_for


class ActionModule(ClusterAction):
    argument_spec: ClassVar[Spec] = {
        **ClusterAction.argument_spec,
        **EVENT_OPTIONS,
        "webhook": {"type": "str", "no_log": True},
    }
    lenient = True

    def _post(self, team: str, kills: Sequence[ExplainedKill], not_kept: int) -> None:
        cluster = self.variables["inventory_hostname"]
        more = [f"{not_kept} more calls were stopped while no webhook took them, and are not kept"] if not_kept else []
        text = "\n".join([f"{team} on {cluster}:", *(kill.text for kill in kills), *more])
        # Chat tools read <...> as links and mentions, and the agent chose some of these words.
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        body = json.dumps(
            {
                "text": text,
                "cluster": cluster,
                "team": team,
                "kills": [kill.to_data() for kill in kills],
                "not_kept": not_kept,
            }
        )
        headers = {"Content-Type": "application/json"}
        try:
            # A redirect that is followed turns the POST into a GET without the kills, and may well succeed.
            open_url(self.args["webhook"], body, headers, "POST", timeout=20, follow_redirects="none").close()
        except Exception as error:  # its text may quote the URL, which is a secret
            why = getattr(error, "code", None) or type(error).__name__
            fix = "set cage_webhook to a URL that takes the POST without redirecting"
            raise CageError(f"the webhook failed ({why}); the next collect sends these kills again", fix) from None

    def step(self, rollout: Rollout) -> Result:
        courier = courier_for(self.args, check_mode=rollout.check_mode)
        found = collect.run(rollout, self._post if self.args["webhook"] else None, self.outboxes(rollout, courier))
        return {**found, "events": courier.delivered if courier else 0}
