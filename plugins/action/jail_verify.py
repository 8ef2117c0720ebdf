from __future__ import annotations

import time
from typing import ClassVar

from ..module_utils._record.delivery import Courier
from ..module_utils._record.outbox_files import HostOutboxes
from ..module_utils._workstation_plan import verify
from ..plugin_utils._action import Result, Spec
from ..plugin_utils._verify import VERIFY_OPTIONS, outcome
from ..plugin_utils._workstation import BINARY_OPTION, HOST_OPTIONS, WorkstationAction


class ActionModule(WorkstationAction):
    argument_spec: ClassVar[Spec] = {**HOST_OPTIONS, **BINARY_OPTION, **VERIFY_OPTIONS}

    def act(self) -> Result:
        policy, check_mode = self.policy("workstation"), self._task.check_mode
        canaries = self.args["canaries"] and not check_mode
        records = verify.run(self.call, policy, self.args["ai_jail_path"], time.time(), canaries=canaries)
        output = self.inventory.own.get("cage_output") or "output"
        outboxes = HostOutboxes(output, policy.fleet, self.variables["inventory_hostname"], Courier(None))
        post = outboxes.post if self.keeps_record else None
        result, notes = outcome(self, policy, "workstation", records, check_mode=check_mode, post=post)
        return {**self.report([*notes, *verify.remarks(records)], []), **result}
