from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import ClassVar

from ..module_utils import _summary
from ..module_utils._base.errors import CageError
from ..module_utils._policy import fleet
from ..module_utils._policy.problems import PolicyError
from ..module_utils._policy.values import seconds_of
from ..module_utils._report import name_files, output, results
from ..module_utils._report.fleet import Member, build
from ..plugin_utils._action import CageAction, Result, Spec
from ..plugin_utils._inventory import today
from ..plugin_utils._values import native
from ..plugin_utils._verify import STALE_OPTION

_ASKED = {"workstation": ("__cage_contact", "jail_verify_result"), "cluster": ("cluster_verify_result",)}
_ARTIFACT = "agentcage_results_"


class ActionModule(CageAction):
    argument_spec: ClassVar[Spec] = {
        **STALE_OPTION,
        "dest": {"type": "path", "required": True},
        "results": {"type": "list", "elements": "path", "default": []},
        "keep": {"type": "bool", "default": False},
    }

    def _members(self) -> Iterator[Member]:
        with_variables = list(self.inventory.hosts_with_variables())
        hosts = [host for host, _ in with_variables]
        policies = fleet.resolve_all(hosts, today())
        errors = fleet.errors(hosts, policies)
        if errors:
            raise PolicyError(errors)
        for host, theirs in with_variables:
            for track in host.tracks:
                tries = (theirs.raw.get(name) or {} for name in _ASKED[track])
                lost = next((result for result in tries if result.get("failed") or result.get("unreachable")), None)
                yield Member(host.name, track, policies[host.name], _summary.reason_of(native(lost)) if lost else None)

    def _results(self) -> Iterator[results.HostResult | CageError]:
        own = os.path.join(self.args["dest"], "results")
        yield from results.load([*filter(os.path.isdir, [own]), *self.args["results"]])
        for name in (name for name in self.variables if name.startswith(_ARTIFACT)):
            for text in self.variables[name]:
                try:
                    yield results.unpack(text, f"the variable {name}")
                except CageError as error:
                    yield error

    def act(self) -> Result:
        stale_after, folder = seconds_of("stale_after", self.args["stale_after"]), os.path.abspath(self.args["dest"])
        collected = name_files.NewestNames()
        collected.take(name_files.load(folder))
        report = build(list(self._members()), self._results(), time.time(), stale_after, collected)
        rendered = output.render(report)
        if not self._task.check_mode:
            output.write(folder, report, rendered, keep=self.args["keep"])
        return {
            "path": os.path.join(folder, "report.html"),
            "files": [path for name in rendered for path in output.paths(folder, report, name, keep=self.args["keep"])],
            "artifact": output.artifact(report, rendered),
            "counts": report["counts"],
            "silent": [host["name"] for host in report["hosts"] if host["silence"]],
        }
