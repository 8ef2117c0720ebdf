from __future__ import annotations

import time
from typing import ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._base.errors import CageError, Message
from ..module_utils._base.notes import Note
from ..module_utils._base.tally import Tally
from ..module_utils._report import name_files, results
from ..module_utils._report.name_files import HostNames
from ..plugin_utils._action import DEFER_OPTION, POLICY_OPTIONS, Result, Spec
from ..plugin_utils._workstation import WorkstationAction


class ActionModule(WorkstationAction):
    argument_spec: ClassVar[Spec] = {
        **POLICY_OPTIONS,
        **DEFER_OPTION,
        "dest": {"type": "path", "required": True},
        "results": {"type": "list", "elements": "path"},
    }

    def _save(self, names: HostNames) -> bool:
        return name_files.save(names, self.args["dest"], check_mode=self._task.check_mode)

    def _from_results(self) -> Result:
        notes, changed = [], False
        for found in results.load(self.args["results"]):
            if isinstance(found, CageError):
                notes.append(Note("warning", str(found)))
            else:
                changed |= self._save(HostNames.in_result(found))
        return {**self.report(notes, []), "changed": changed}

    def _from_host(self) -> Result:
        """A laptop that is away is no failure: its record waits for the next run."""
        policy, host = self.policy("workstation", lenient=True), self.variables["inventory_hostname"]
        try:
            found = self.call("workstation_names", {"fleet": policy.fleet, "only": list(policy.only)})["teams"]
        except (AnsibleError, CageError) as error:
            why = "the host didn't answer" if isinstance(error, AnsibleConnectionFailure) else str(error)
            fix = "run collect.yml again when it can be reached, or add --skip-tags jail_collect"
            message = Message(f"the record of names was not read: {why}", fix)
            return {**self.report([Note("warning", str(message))], []), "heard": False}
        teams = {team: Tally.from_data({**data, "through": time.time()}) for team, data in found.items()}
        return {**self.report([], []), "heard": True, "changed": self._save(HostNames(policy.fleet, host, teams))}

    def act(self) -> Result:
        return self._from_host() if self.args["results"] is None else self._from_results()
