#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_launchers
short_description: Make an agent's name start it in the jail
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Installs a launcher for each agent, and C(cage-untrusted) for untrusted code, and points the developers' shells at
    them.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.workstation
  - agentcage.fleet.workstation.state
  - agentcage.fleet.workstation.binary
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Install the launchers for the host's teams
  agentcage.fleet.jail_launchers:
  become: true
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level) (V(info), V(warning) or V(error)), C(message) and C(team).
  returned: always
  type: list
  elements: dict
teams:
  description: The teams that the host has after this task, those left out of the run included.
  returned: success
  type: list
  elements: str
files:
  description: The paths that changed.
  returned: success
  type: list
  elements: str
roles:
  description: The roles that had a ledger on the host before this task.
  returned: success
  type: list
  elements: str
backups:
  description: The backup of each file that held someone else's content, by path.
  returned: success
  type: dict
"""
