#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: managed_files
short_description: Write files for the collection's own actions
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Writes or gives back files, each atomically and after a backup, and enters them in a role's ledger. The action
    plans the changes, and doesn't call it in check mode.
  - It is the host's half of the collection's workstation actions. What its mappings hold is private to them, and may
    change in any release.
options:
  role:
    description: The role whose ledger is used.
    type: str
    choices: [jail_policy, agent_bootstrap, jail_launchers]
    required: true
  teams:
    description: The policy to record as rolled out.
    type: dict
    required: true
  operations:
    description: The changes, in order.
    type: list
    elements: dict
    default: []
  version:
    description: The version of the recorded teams that the changes were planned from. Any other is refused.
    type: str
"""

EXAMPLES = r"""
- name: Record that a role has no teams
  agentcage.fleet.managed_files:
    role: agent_bootstrap
    teams: {}
  become: true
"""

RETURN = r"""
failures:
  description: Why a file was left as it is, by path.
  returned: success
  type: dict
left_out:
  description: The paths that were not tried, as a change that had to come first has failed.
  returned: success
  type: list
  elements: str
backups:
  description: The backups made, by path.
  returned: success
  type: dict
version:
  description: The version of the teams as they are now recorded.
  returned: success
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_as_root
from ..module_utils._workstation_host import managed
from ..module_utils._workstation_host.ledger import Ledger


def write(params: dict[str, Any]) -> dict[str, Any]:
    with Ledger.locked(params["role"]) as ledger:
        return dict(managed.apply(ledger, params["teams"], params["operations"], params["version"]))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "role": {"type": "str", "choices": ["jail_policy", "agent_bootstrap", "jail_launchers"], "required": True},
            "teams": {"type": "dict", "required": True},
            "operations": {"type": "list", "elements": "dict", "default": []},
            "version": {"type": "str"},
        },
        no_log=True,
    )
    run_as_root(module, lambda: write(module.params))


if __name__ == "__main__":
    main()
