#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_collect
short_description: Fetch the names that a workstation's jails asked for
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Reads the records that the launchers keep, and stores them on the controller for M(agentcage.fleet.jail_review)
    and the report. It changes nothing on the host, and needs root there.
  - A host's newest record replaces its earlier ones, so nothing is counted twice.
  - A host that doesn't answer gets a warning, and doesn't fail.
options:
  dest:
    description: The folder on the controller in whose C(names) the records are kept.
    type: path
    required: true
  results:
    description: Result files or folders of them, such as laptops hand in. If given, these are read and no host is.
    type: list
    elements: path
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.policy.events
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Fetch this host's records
  agentcage.fleet.jail_collect:
    dest: output
  become: true
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level), C(message) and C(team).
  returned: always
  type: list
  elements: dict
heard:
  description: Whether the host's records were read.
  returned: unless O(results) is given
  type: bool
"""
