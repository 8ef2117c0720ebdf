"""The base of the collection's actions: arguments in, the host's policy resolved, errors and notes out."""

from __future__ import annotations

import dataclasses
import gc
import getpass
import os
from collections.abc import Iterable
from typing import Any, ClassVar

from ansible import constants
from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base.errors import CageError
from ..module_utils._base.notes import Note, report
from ..module_utils._policy.egress import Track
from ..module_utils._policy.fleet import Host
from ..module_utils._policy.problems import PolicyError
from ..module_utils._policy.resolve import Policy, resolve
from ..module_utils._policy.variables import TEAM_PREFIX
from ._inventory import HostVariables, Inventory, today
from ._values import native

Result = dict[str, Any]
Spec = dict[str, dict[str, Any]]

POLICY_OPTIONS: Spec = {"teams": {"type": "dict"}, "only": {"type": "raw"}, "fleet": {"type": "str"}}
DEFER_OPTION: Spec = {"defer_errors": {"type": "bool", "default": False}}
_OBJECTS_PER_COLLECTION = 100_000
_SCOPE = ("cage_only", "cage_fleet")


def left_to_summary(result: Result, variables: HostVariables) -> Result:
    """Ansible prints a failed task's message twice, and the summary would be the third time.

    So in the collection's own plays the task is `stopped` instead. The play goes no further for this host, and
    the summary prints the message and fails the host.
    """
    if not result.get("failed") or not variables.get("__cage_stop_quietly"):
        return result
    host = variables["inventory_hostname"]
    Display().display(f"stopped: [{host}] The summary at the end says why.", color=constants.COLOR_ERROR)
    result.pop("exception", None)  # Ansible prints that even for a task that has not failed
    return {**result, "failed": False, "stopped": True}


class CageAction(ActionBase):
    argument_spec: ClassVar[Spec] = {}
    _requires_connection = False

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        # A worker is a short-lived copy of Ansible, and would spend a tenth of its time searching that for garbage.
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        self.variables = task_vars or {}
        self.extra_variables = self._task.get_variable_manager().extra_vars
        self.inventory = Inventory(self.variables, self._templar, self._loader, self.extra_variables)
        self._tagged_args = self.validate_argument_spec(self.argument_spec)[1]
        self.args: dict[str, Any] = native(self._tagged_args)
        try:
            result = {"changed": False, **self.act()}
        except CageError as error:
            result = {"failed": True, "msg": str(error)}
        except ImportError as error:
            result = {"failed": True, "msg": missing_required_lib(str(error.name).partition(".")[0])}
        if "msg" in result:
            result["msg"] = self.inventory.secrets.hide(result["msg"])
        return left_to_summary(result, self.inventory.own)

    def environment(self) -> dict[str, str]:
        """The controller's own, with the task's `environment` keyword on top."""
        task: dict[str, Any] = {}
        self._compute_environment_string(task)
        return {**os.environ, **{name: str(value) for name, value in task.items()}}

    def _host(self, tracks: tuple[Track, ...]) -> Host:
        args = self._tagged_args
        given = {f"cage_{name}": args[name] for name in ("only", "fleet", "users") if args.get(name)}
        given.update((f"{TEAM_PREFIX}{name}", team) for name, team in (args.get("teams") or {}).items())
        return self.inventory.read(self.variables["inventory_hostname"], tracks, self.inventory.own, given)

    def policy(self, *tracks: Track, needs_only: bool = False, lenient: bool = False) -> Policy:
        """This host's policy. Every action resolves it anew, so none can be started past validation.

        A lenient action needs only to know which teams of which fleet are meant.
        """
        host = self._host(tracks)
        policy = resolve(host.variables, host.tracks, today())
        policy.problems += host.problems
        return self._accepted(policy, _SCOPE if lenient else ("",), needs_only=needs_only)

    def scope(self, *, needs_only: bool) -> Policy:
        """Which teams of which fleet are meant. It reads no team, so it is quick and no error in one can stop it."""
        given = {f"cage_{name}": self.args[name] for name in ("only", "fleet") if self.args.get(name)}
        names: list[str] = [name for name in (*_SCOPE, "cage_quarantined") if name in self.variables]
        values = {name: native(self.inventory.own[name]) for name in names if name not in given}
        return self._accepted(resolve({**values, **given}, (), today()), _SCOPE, needs_only=needs_only)

    def who(self) -> str:
        """Who is running this. AWX sets the awx_* variables."""
        return str(self.variables.get("awx_user_name") or os.environ.get("SUDO_USER") or getpass.getuser())

    @property
    def keeps_record(self) -> bool:
        """Whether events are wanted. Where they go may be a secret, which only `collect` needs."""
        return "cage_events_dest" in self.variables and not self._task.check_mode

    @staticmethod
    def _accepted(policy: Policy, vital: tuple[str, ...], *, needs_only: bool) -> Policy:
        """`vital` are the beginnings of the paths at which an error stops the action."""
        fatal = [p for p in policy.problems if p.path.startswith(vital) and policy.is_stopped_by(p)]
        if fatal:
            raise PolicyError(fatal)
        if needs_only and not policy.only:
            raise CageError("cage_only is blank, and this playbook never takes every team", "add -e cage_only=<team>")
        return policy

    def without_secrets(self, notes: Iterable[Note]) -> list[Note]:
        return [dataclasses.replace(note, message=self.inventory.secrets.hide(note.message)) for note in notes]

    def _shown(self, change: dict[str, str]) -> dict[str, str]:
        before, after = self.inventory.secrets.hide_in_diff(change.get("before", ""), change.get("after", ""))
        return {**change, "before": before, "after": after}

    def report(self, notes: Iterable[Note], diff: list[dict[str, str]]) -> Result:
        result = report(self.without_secrets(notes), defer=self.args.get("defer_errors", False), warn=Display().warning)
        return {"changed": bool(diff), **({"diff": list(map(self._shown, diff))} if self._task.diff else {}), **result}
