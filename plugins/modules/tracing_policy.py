#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tracing_policy
short_description: Apply each team's Tetragon policies
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Applies the observing TracingPolicyNamespaced, which posts events and acts on nothing.
  - A team that asks for V(monitor) or V(enforce) is held at V(observe), and told why.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Observe the host's teams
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
"""
