#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_review
short_description: Set the names that the workstations' jails asked for against each team's policy
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Prints, for each team, every name with the hosts and projects that used it, the lines to paste, and the entries that
    no one has used. It changes nothing, and connects to no host.
  - It reads the whole inventory, so run it once.
options:
  src:
    description: The folder that M(agentcage.fleet.jail_collect) and the verifying roles write to.
    type: path
    required: true
  results:
    description: More result files, or folders of them.
    type: list
    elements: path
    default: []
extends_documentation_fragment:
  - agentcage.fleet.policy.notes
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Review the workstations' names
  agentcage.fleet.jail_review:
    src: output
  run_once: true
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level), C(message) and C(team).
  returned: always
  type: list
  elements: dict
reviews:
  description:
    - By team, C(rows), C(egress_lines), C(unused), C(gaps), how many C(hosts) it has and how many were C(heard) from,
      and all that as C(text).
  returned: always
  type: dict
"""
