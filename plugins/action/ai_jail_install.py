from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleFileNotFound

from ..module_utils._base.errors import Message
from ..plugin_utils._action import Result
from ..plugin_utils._host_module import HostModuleAction


class ActionModule(HostModuleAction):
    def run_module(self, task_vars: dict[str, Any]) -> Result:
        arguments = self._task.args
        if arguments.get("src") and arguments.get("method") == "archive" and not self._task.check_mode:
            try:
                source = self._loader.get_real_file(self._find_needle("files", arguments["src"]))
            except AnsibleFileNotFound:
                fault = Message(f"ai_jail_src: {arguments['src']} is not a file on the controller", "correct the path")
                return {"failed": True, "msg": str(fault)}
            folder = self._make_tmp_path()
            arguments["src"] = self._transfer_file(source, f"{folder}/ai-jail")
            self._loader.cleanup_tmp_file(source)
            self._fixup_perms2((folder, arguments["src"]), execute=False)
        return super().run_module(task_vars)
