from __future__ import annotations

import os
from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils._base.notes import Note
from ..module_utils._policy import fleet
from ..module_utils._report import name_files, names, results
from ..module_utils._usage import write_up
from ..plugin_utils._action import DEFER_OPTION, CageAction, Result, Spec
from ..plugin_utils._command_line import of_this_run
from ..plugin_utils._inventory import today


class ActionModule(CageAction):
    argument_spec: ClassVar[Spec] = {
        **DEFER_OPTION,
        "src": {"type": "path", "required": True},
        "results": {"type": "list", "elements": "path", "default": []},
    }

    def act(self) -> Result:
        newest, own = name_files.NewestNames(), os.path.join(self.args["src"], "results")
        newest.take(name_files.load(self.args["src"]))
        newest.take(results.load([*filter(os.path.isdir, [own]), *self.args["results"]]))
        hosts = (host for host in self.inventory.hosts() if "workstation" in host.tracks)
        witnesses = (
            names.Witness(host, "workstation", policy, team, newest.of(policy.fleet, host, team))
            for host, policy in fleet.resolve_all(hosts, today()).items()
            for team in policy.selected("workstation")
        )
        line, reviews = of_this_run(self.variables), {}
        notes = [Note("warning", str(fault)) for fault in newest.faults]
        for (team, _), review in sorted(names.reviews(witnesses).items()):
            advice = write_up.advice_for_workstations(team, review, line)
            reviews[team] = {**review.to_data(), "text": write_up.of_workstations(team, review, advice)}
            notes.append(Note("info", advice, team))
        Display().display("".join(f"\n{review['text']}\n" for review in reviews.values()))
        return {**self.report(notes, []), "reviews": reviews}
