#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: workstation_info
short_description: Look at a workstation for the collection's own actions
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Reads a role's ledger, the developers' projects and the files that the role manages.
  - It is the host's half of the collection's workstation actions. What its mappings hold is private to them, and may
    change in any release.
options:
  role:
    description: The role whose ledger is used.
    type: str
    choices: [jail_policy, agent_bootstrap, jail_launchers]
    required: true
  request:
    description: The teams that the run asks for. Without it, only O(files) are read.
    type: dict
  files:
    description: The files to read.
    type: list
    elements: dict
    default: []
  programs:
    description: Names to look up in each developer's login shell.
    type: list
    elements: str
    default: []
  ai_jail_path:
    description: Where ai-jail is.
    type: str
  audit:
    description: Audit the projects instead.
    type: bool
    default: false
extends_documentation_fragment:
  - agentcage.fleet.attributes.read_only
"""

EXAMPLES = r"""
- name: Read one file with its record
  agentcage.fleet.workstation_info:
    role: agent_bootstrap
    files: [{path: /etc/codex/config.toml}]
  become: true
"""

RETURN = r"""
files:
  description: Each file in base64, with its record, by path.
  returned: unless O(audit) is set
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._jail import teams
from ..module_utils._module import run_as_root
from ..module_utils._workstation_host import binaries, survey
from ..module_utils._workstation_host.ledger import Ledger
from ..module_utils._workstation_host.managed import Target


def look(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    ledger, request = Ledger(params["role"]), params["request"]
    targets = [Target(**target) for target in params["files"]]
    if not request:
        return {"files": survey.load(ledger, targets)}
    if params["audit"]:
        from ..module_utils._workstation_host import audit  # it brings the whole launcher, which takes time to compile

        wanted, binary = teams.effective(ledger.teams, request), binaries.by_hand(params["ai_jail_path"])
        return {"audit": audit.host(wanted, list(request["selected"]), audit.Auditors(binary, check_mode))}
    return dict(survey.host(ledger, request, params["programs"], params["ai_jail_path"], targets))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "role": {"type": "str", "choices": ["jail_policy", "agent_bootstrap", "jail_launchers"], "required": True},
            "request": {"type": "dict"},
            "files": {"type": "list", "elements": "dict", "default": []},
            "programs": {"type": "list", "elements": "str", "default": []},
            "ai_jail_path": {"type": "str"},
            "audit": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
        no_log=True,
    )
    run_as_root(module, lambda: look(module.params, module.check_mode))


if __name__ == "__main__":
    main()
