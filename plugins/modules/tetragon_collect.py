#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tetragon_collect
short_description: Fold new Tetragon events into each team's evidence
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Reads each node's export once, from where each team left off, or the files in C(cluster.evidence.files). Records
    every gap, and reports each call that was really stopped.
  - It goes by the state in the cluster, so an error in a team's policy doesn't stop it.
options:
  webhook:
    description: A URL that gets each kill at least once, as JSON with C(text), C(cluster), C(team) and C(kills).
    type: str
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.policy.events
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Collect
  agentcage.fleet.tetragon_collect:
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
kills:
  description: Each call newly stopped, with C(team), C(pod), C(destination) or C(path), C(rule) and C(allow).
  returned: success
  type: list
  elements: dict
events:
  description: How many events of the record were delivered.
  returned: success
  type: int
bytes_read:
  description: The bytes read from the nodes.
  returned: success
  type: int
collect_every:
  description: The seconds within which to collect again, at the busiest node's rate. Null until that is known.
  returned: success
  type: int
"""
