#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: workstation_names
short_description: Read the launchers' records for the collection's own action
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - It is the host's half of M(agentcage.fleet.jail_collect). What it returns is private to the two, and may change in
    any release.
options:
  fleet:
    description: Whose teams to read.
    type: str
    required: true
  only:
    description: The teams to read; all if empty.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Read every team's record
  agentcage.fleet.workstation_names:
    fleet: default
  become: true
"""

RETURN = r"""
teams:
  description: Each team's record.
  returned: always
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_as_root
from ..module_utils._workstation_host import names


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "fleet": {"type": "str", "required": True},
            "only": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    run_as_root(module, lambda: names.of_fleet(module.params["fleet"], module.params["only"]))


if __name__ == "__main__":
    main()
