"""The base of the actions that only run the module of their name."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import normal

from ._action import Result, left_to_summary
from ._inventory import HostVariables


class HostModuleAction(normal.ActionModule):
    """As Ansible would run the module by itself, but that the collection's own plays tell of a failure only once."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        return left_to_summary(self.run_module(task_vars or {}), HostVariables(task_vars or {}, self._templar))

    def run_module(self, task_vars: dict[str, Any]) -> Result:
        result: Result = super().run(None, task_vars)
        return result
