"""The base of the actions that manage files on a workstation."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base.errors import CageError
from ..module_utils._policy.resolve import Policy
from ..module_utils._workstation_plan import specs
from ..module_utils._workstation_plan.session import Session
from ._action import DEFER_OPTION, POLICY_OPTIONS, CageAction, Result, Spec, left_to_summary

HOST_OPTIONS: Spec = {**POLICY_OPTIONS, **DEFER_OPTION, "users": {"type": "raw"}}
STATE_OPTION: Spec = {"state": {"type": "str", "choices": ["present", "absent"], "default": "present"}}
BINARY_OPTION: Spec = {"ai_jail_path": {"type": "str", "default": "/usr/local/bin/ai-jail"}}


class WorkstationAction(CageAction):
    _requires_connection = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        try:
            result = super().run(tmp, task_vars)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            if not self.args.get("defer_errors"):
                raise
            # A failure can be rescued, and ends this host's part of the play. Being unreachable can't.
            return left_to_summary({"failed": True, "reachable": False, "msg": error.message}, self.inventory.own)
        return result

    def call(self, module: str, arguments: dict[str, Any]) -> Result:
        # Users' files travel in these calls, and the connection would print them at -vvv.
        context = self._connection._play_context
        logged, context.no_log = context.no_log, True
        try:
            result: Result = self._execute_module(f"agentcage.fleet.{module}", arguments, task_vars=self.variables)
        finally:
            context.no_log = logged
        if "failure" in result:
            raise CageError(**result["failure"])
        if result.get("failed"):
            raise CageError(f"{result.get('msg')} {result.get('module_stderr') or ''}".strip())
        return result


class FilesAction(WorkstationAction):
    """`role` names the ledger. `asks_shells` and `files` are what else the session's first look asks for."""

    argument_spec: ClassVar[Spec] = {**HOST_OPTIONS, **STATE_OPTION, **BINARY_OPTION}
    role: ClassVar[str]
    asks_shells: ClassVar[bool] = False
    files: ClassVar[tuple[str, ...]] = ()

    def manage(self, session: Session, policy: Policy) -> Result | None:
        raise NotImplementedError

    def act(self) -> Result:
        remove = self.args["state"] == "absent"
        policy = self.policy("workstation", needs_only=remove)
        session = Session(
            self.call,
            self.role,
            specs.request(policy, remove=remove),
            check_mode=self._task.check_mode,
            ai_jail_path=self.args.get("ai_jail_path"),
            asks_shells=self.asks_shells,
            files=self.files,
        )
        result = self.manage(session, policy) or {}
        return {
            **self.report(session.notes, session.diff),
            "teams": list(session.teams),
            "files": [entry["after_header"] for entry in session.diff],
            "roles": session.host["roles"],
            "backups": session.backups,
            **result,
        }
