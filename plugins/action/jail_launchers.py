from __future__ import annotations

from ..module_utils._policy.resolve import Policy
from ..module_utils._workstation_plan import launchers, ways_in
from ..module_utils._workstation_plan.session import Session
from ..plugin_utils._workstation import FilesAction


class ActionModule(FilesAction):
    role = "jail_launchers"
    asks_shells = True
    files = ways_in.READ_FIRST

    def manage(self, session: Session, policy: Policy) -> None:
        launchers.run(session, self.args["ai_jail_path"], policy.upstream_proxy)
