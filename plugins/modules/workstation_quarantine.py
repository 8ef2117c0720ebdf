#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: workstation_quarantine
short_description: Follow quarantine orders for the collection's own action
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - It is the host's half of M(agentcage.fleet.jail_quarantine). Its options and what it returns are private to the
    two, and may change in any release.
options:
  fleet:
    description: Whose teams are meant.
    type: str
    required: true
  orders:
    description: Each team's order.
    type: dict
    default: {}
  expected:
    description: The teams that the inventory gives this host, and that may not be rolled out yet.
    type: list
    elements: str
    default: []
  for_the_rest:
    description: The order for each other team that the inventory once stopped.
    type: dict
"""

EXAMPLES = r"""
- name: Give no order
  agentcage.fleet.workstation_quarantine:
    fleet: default
  become: true
"""

RETURN = r"""
teams:
  description: The teams that the host has.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_as_root
from ..module_utils._workstation_host import quarantine


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "fleet": {"type": "str", "required": True},
            "orders": {"type": "dict", "default": {}},
            "expected": {"type": "list", "elements": "str", "default": []},
            "for_the_rest": {"type": "dict"},
        },
        supports_check_mode=True,
    )
    run_as_root(module, lambda: quarantine.run(**module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
