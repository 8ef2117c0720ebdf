#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_removal
short_description: Take teams off a cluster
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Deletes the workloads of the teams in O(only), then their guards. It refuses while pods that it didn't make are
    running.
  - A namespace is deleted only if the collection created it and can see that it holds nothing else.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Remove one team
  agentcage.fleet.cluster_removal:
    kubeconfig: ~/.kube/config
    context: staging
    only: [payments]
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
"""
