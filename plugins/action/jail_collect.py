from __future__ import annotations

import time
from collections.abc import Mapping
from typing import ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._base.errors import CageError, Message
from ..module_utils._base.notes import Note
from ..module_utils._base.quarantine import QuarantineLog
from ..module_utils._base.tally import Tally
from ..module_utils._record.outbox_files import HostOutboxes
from ..module_utils._record.workstations import HostNews
from ..module_utils._report import name_files, results
from ..module_utils._report.name_files import HostNames
from ..plugin_utils._action import DEFER_OPTION, POLICY_OPTIONS, Result, Spec
from ..plugin_utils._events import EVENT_OPTIONS, courier_for
from ..plugin_utils._workstation import WorkstationAction


class ActionModule(WorkstationAction):
    argument_spec: ClassVar[Spec] = {
        **POLICY_OPTIONS,
        **DEFER_OPTION,
        **EVENT_OPTIONS,
        "dest": {"type": "path", "required": True},
        "results": {"type": "list", "elements": "path"},
    }

    def _save(self, names: HostNames) -> bool:
        return name_files.save(names, self.args["dest"], check_mode=self._task.check_mode)

    def _post(self, fleet: str, host: str, news: Mapping[str, HostNews]) -> None:
        if self.courier:
            for team, own in news.items():
                HostOutboxes(self.args["dest"], fleet, host, self.courier).post(team, own.add_to)

    def _from_results(self) -> Result:
        changed = False
        for found in results.load(self.args["results"]):
            if isinstance(found, CageError):
                self.notes.append(Note("warning", str(found)))
            elif found.track == "workstation":
                changed |= self._save(HostNames.in_result(found))
                self._post(
                    found.fleet, found.host, {team: HostNews.in_result(own) for team, own in found.teams.items()}
                )
        return {"changed": changed}

    def _from_host(self) -> Result:
        """A laptop that is away is no failure: its record waits for the next run."""
        policy, host = self.policy("workstation", lenient=True), self.variables["inventory_hostname"]
        try:
            found = self.call("workstation_names", {"fleet": policy.fleet, "only": list(policy.only)})
        except (AnsibleError, CageError) as error:
            why = "the host didn't answer" if isinstance(error, AnsibleConnectionFailure) else str(error)
            fix = "run collect.yml again when it can be reached, or add --skip-tags jail_collect"
            self.notes.append(Note("warning", str(Message(f"the record of names was not read: {why}", fix))))
            self._post(policy.fleet, host, dict.fromkeys(policy.selected("workstation"), HostNews()))
            return {"heard": False}
        teams = {team: Tally.from_data({**data, "through": time.time()}) for team, data in found["teams"].items()}
        logs = {team: QuarantineLog.from_text(text, "the host's") for team, text in found["quarantines"].items()}
        self._post(policy.fleet, host, {team: HostNews(teams.get(team), log) for team, log in logs.items()})
        return {"heard": True, "changed": self._save(HostNames(policy.fleet, host, teams))}

    def act(self) -> Result:
        self.courier, self.notes = courier_for(self.args, check_mode=self._task.check_mode), list[Note]()
        result = self._from_host() if self.args["results"] is None else self._from_results()
        if self.courier and self.courier.failure:
            self.notes.append(Note("error", str(self.courier.failure)))
        return {**self.report(self.notes, []), **result}
