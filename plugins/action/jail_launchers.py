from __future__ import annotations

from ..module_utils._policy.resolve import Policy
from ..module_utils._workstation import launchers
from ..module_utils._workstation.session import Session
from ..plugin_utils._workstation import FilesAction


class ActionModule(FilesAction):
    role = "jail_launchers"
    programs = launchers.PROGRAMS

    def manage(self, session: Session, policy: Policy) -> None:
        launchers.run(session, self.args["ai_jail_path"])
