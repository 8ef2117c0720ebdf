#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: policy_info
short_description: Resolve a host's policy
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Returns each team after the layers, with its defaults filled in. Runs on the controller.
options:
  track:
    description: The track to resolve for.
    type: str
    choices: [workstation, cluster]
    required: true
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.attributes.read_only
"""

EXAMPLES = r"""
- name: Resolve the teams of a cluster
  agentcage.fleet.policy_info:
    track: cluster
  register: resolved
"""

RETURN = r"""
teams:
  description: The policies of the selected teams on that track, by name.
  returned: success
  type: dict
users:
  description: The teams of each developer.
  returned: success
  type: dict
only:
  description: The teams that the run is limited to; empty for all.
  returned: success
  type: list
  elements: str
fleet:
  description: The fleet's label.
  returned: success
  type: str
"""
