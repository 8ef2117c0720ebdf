#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tracing_policy
short_description: Apply each team's Tetragon policies, through the gate
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Keeps the observing policy loaded, and moves a team one step towards its C(cluster.stage) if the evidence allows
    it. Otherwise the team is held, and told why.
  - A new policy is confirmed on every node before the old one is deleted. If it doesn't load, the old one stays.
options:
  promote:
    description: Fail for a team that can't take its next step, and end the hold of a rollback. Needs O(only).
    type: bool
    default: false
  approved_digest:
    description: With O(promote), the digests from a review. If there are any, each team's candidate must be among them.
    type: list
    elements: str
    default: []
  reviewed:
    description:
      - With O(promote), what an approver saw, as M(agentcage.fleet.tetragon_review) returns it in C(approvable).
      - A team is refused unless its digest and its next step are there, and are still the same.
    type: dict
    version_added: 0.2.0
  load_timeout:
    description: The seconds that the nodes get to load a policy.
    type: float
    default: 120
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Move the host's teams as far as the gate allows
  agentcage.fleet.tracing_policy:
    kubeconfig: ~/.kube/config
    context: staging
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level) (V(info), V(warning) or V(error)), C(message) and C(team).
  returned: always
  type: list
  elements: dict
server:
  description: The API server that was reached.
  returned: when it answered
  type: str
changes:
  description: Each object written, with C(team), C(action) and C(object).
  returned: when the server answered
  type: list
  elements: dict
promoted:
  description: The teams that took a step through the gate, also if the task failed afterwards.
  returned: always
  version_added: 0.2.0
  type: list
  elements: str
stages:
  description: Each team's stage after this task.
  returned: success
  type: dict
"""
