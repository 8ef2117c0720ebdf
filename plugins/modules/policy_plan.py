#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: policy_plan
short_description: Say what a change to the inventory opens and closes
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Validates the run's inventory, and compares it with another by meaning, for each team and track.
  - Writes C(plan.md) and C(plan.json) on the controller. It reaches no host and no cluster.
options:
  base:
    description: The path of an inventory, or a git revision of the repository that holds the run's inventory.
    type: str
    required: true
  dest:
    description: The folder to write to.
    type: path
    required: true
  fail_on_open:
    description: Fail if anything opens, once the files are written.
    type: bool
    default: false
extends_documentation_fragment:
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Compare the inventory with itself, which shows nothing
  agentcage.fleet.policy_plan:
    base: "{{ ansible_inventory_sources | first }}"
    dest: output
    fail_on_open: true
  run_once: true
"""

RETURN = r"""
opens:
  description: How many changes open something.
  returned: when the plan was made
  type: int
closes:
  description: How many close something.
  returned: when the plan was made
  type: int
"""
