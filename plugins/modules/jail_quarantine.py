#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_quarantine
short_description: Stop teams on a workstation, or let them go again
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - The launchers refuse each team in O(only) with the reason, and its running jails are stopped.
    It reads no team's policy, so no error in one stops it. It needs root.
options:
  state:
    description:
      - V(absent) ends the quarantine.
      - V(listed) stops the teams in C(cage_quarantined) instead.
        V(exactly_listed) also releases those that were listed there and no longer are.
    type: str
    choices: [present, absent, listed, exactly_listed]
    default: present
  reason:
    description: Why. It is stored, and shown to developers and in the report.
    type: str
    default: ""
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Stop a team
  agentcage.fleet.jail_quarantine:
    only: payments
    reason: A key has leaked
  become: true

- name: End its quarantine
  agentcage.fleet.jail_quarantine:
    only: payments
    state: absent
  become: true
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level), C(message) and C(team).
  returned: always
  type: list
  elements: dict
teams:
  description: The teams that were found here.
  returned: success
  type: list
  elements: str
not_here:
  description: Those that were not.
  returned: success
  type: list
  elements: str
"""
