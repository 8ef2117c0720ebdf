#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: runtime_class
short_description: Provide the RuntimeClass of teams that ask for Kata or gVisor
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Reuses a fitting class, such as one of kata-deploy's, or creates one for the handler that the nodes report.
  - Fails for a team when no node can run its runtime. It never falls back to a weaker one.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Provide Kata with Firecracker
  agentcage.fleet.runtime_class:
    kubeconfig: ~/.kube/config
    context: staging
    teams:
      redteam:
        cluster: {isolation: kata, runtime_handler: kata-fc}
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
