#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_policy
short_description: Write each developer's and project's ai-jail policy
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Closes every security key in C(~/.ai-jail), and writes each project's grants to its own C(.ai-jail).
  - Works as the developer, follows no symlink in a project, and keeps the settings that it doesn't own.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.workstation
  - agentcage.fleet.workstation.state
  - agentcage.fleet.workstation.binary
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Jail one project
  agentcage.fleet.jail_policy:
    users: [dev1]
    teams:
      payments:
        egress: [{host: packages.example.org}]
        workstation: {projects: [~/src/app]}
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
