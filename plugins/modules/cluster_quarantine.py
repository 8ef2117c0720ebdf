#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_quarantine
short_description: Stop teams on a cluster, or let them go again
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Closes the network of each team in O(only), refuses new pods, suspends its workloads and stops its gateway.
    It reads no team's policy, so no error in one stops it.
  - A rollout leaves such a team as it is.
options:
  state:
    description: V(absent) ends the quarantine. That opens nothing; the next rollout restores the cage.
    type: str
    choices: [present, absent]
    default: present
  reason:
    description: Why. It is stored, and shown to developers and in the report.
    type: str
    default: ""
  delete_pods:
    description: Delete the pods that run, which ends their open connections. Otherwise they are kept for inspection.
    type: bool
    default: false
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Stop a team
  agentcage.fleet.cluster_quarantine:
    context: staging
    only: payments
    reason: A key has leaked

- name: End its quarantine
  agentcage.fleet.cluster_quarantine:
    context: staging
    only: payments
    state: absent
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
server:
  description: The API server that was reached.
  returned: when it answered
  type: str
changes:
  description: Each object written, with C(team), C(action) and C(object).
  returned: when the server answered
  type: list
  elements: dict
"""
