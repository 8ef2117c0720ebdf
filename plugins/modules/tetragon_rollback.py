#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tetragon_rollback
short_description: Take teams back to observe at once
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Deletes the monitoring and enforcing policies of the teams in O(only), and holds them until the next promotion.
    The network and admission stay as they are.
  - It needs only the API server. An error in a team's policy doesn't stop it.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Stop enforcing
  agentcage.fleet.tetragon_rollback:
    kubeconfig: ~/.kube/config
    context: staging
    only: payments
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
teams:
  description: The teams that were found on this cluster.
  returned: success
  type: list
  elements: str
not_here:
  description: Those that were not.
  returned: success
  type: list
  elements: str
"""
