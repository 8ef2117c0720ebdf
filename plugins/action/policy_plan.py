from __future__ import annotations

import dataclasses
import json
import os
import tempfile
from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils._base import files
from ..module_utils._base.errors import CageError
from ..module_utils._plan import inventories, revision, write_up
from ..module_utils._plan.inventories import PlanRow, ResolvedInventory
from ..module_utils._policy import fleet
from ..module_utils._policy.fleet import Host
from ..module_utils._policy.problems import PolicyError
from ..plugin_utils._action import CageAction, Result, Spec
from ..plugin_utils._base_inventory import hosts_in
from ..plugin_utils._inventory import today

_SECRET = "cage_upstream_proxy"  # the one variable of a policy that is usually vaulted


class ActionModule(CageAction):
    argument_spec: ClassVar[Spec] = {
        "base": {"type": "str", "required": True},
        "dest": {"type": "path", "required": True},
        "fail_on_open": {"type": "bool", "default": False},
    }

    def _resolved(self, hosts: list[Host]) -> ResolvedInventory:
        """A plan is always of every team."""
        readable = []
        for host in hosts:
            problems = tuple(problem for problem in host.problems if problem.path != _SECRET)
            if problems != host.problems:
                self.remarks[f"{_SECRET} can't be read without its secret, and is not compared"] = None
            readable.append(dataclasses.replace(host, variables={**host.variables, "cage_only": ""}, problems=problems))
        return ResolvedInventory(readable, fleet.resolve_all(readable, today()))

    def _base(self) -> ResolvedInventory:
        base, own = self.args["base"].strip(), self.variables.get("ansible_inventory_sources")
        if not base or not own:
            raise CageError("there is nothing to compare", "give -i, and -e cage_base=<an inventory or a git revision>")
        with tempfile.TemporaryDirectory() as scratch:
            path = os.path.abspath(os.path.expanduser(base))
            sources = [path] if os.path.exists(path) else revision.sources_at(base, own, scratch)
            return self._resolved(list(hosts_in(sources, self._loader, self._templar, self.inventory.secrets)))

    def _hidden(self, row: PlanRow) -> PlanRow:
        own, hide = row.difference, self.inventory.secrets.hide
        before, after = own.before and hide(own.before), own.after and hide(own.after)
        return row._replace(difference=own._replace(key=hide(own.key), before=before, after=after))

    def _write(self, name: str, text: str) -> bool:
        path = os.path.join(os.path.realpath(self.args["dest"]), name)
        differs = files.peek(path, "/", 2**28) != text.encode()
        if differs and not self._task.check_mode:
            files.write(path, "/", text.encode(), 0o644)
        return differs

    def act(self) -> Result:
        self.remarks: dict[str, None] = {}
        head = self._resolved(list(self.inventory.hosts()))
        if errors := fleet.errors(list(head.hosts), head.policies):
            raise PolicyError(errors)
        base = self._base()
        for error in fleet.errors(list(base.hosts), base.policies)[:10]:
            self.remarks[self.inventory.secrets.hide(f"The base has an error, so the plan may be inexact: {error}")] = (
                None
            )
        rows = list(map(self._hidden, inventories.compare(base, head)))
        changes = [row.to_data() for row in rows]
        text = write_up.markdown(rows, self.args["base"], list(self.remarks))
        data = {"format": 1, "base": self.args["base"], "remarks": list(self.remarks), "changes": changes}
        written = [self._write("plan.md", text), self._write("plan.json", json.dumps(data, indent=1) + "\n")]
        Display().display(text)
        opens = sum(row.difference.direction == "opens" for row in rows)
        refusal = {"failed": True, "msg": write_up.headline(rows)} if opens and self.args["fail_on_open"] else {}
        return {
            "changed": any(written),
            "opens": opens,
            "closes": sum(c["direction"] == "closes" for c in changes),
            **refusal,
        }
