#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: egress_gateway
short_description: Give teams a gateway that decides by host name and holds their keys
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - For each team with C(cluster.gateway), runs Envoy in a namespace of its own, and makes and rotates the team's CA.
  - Where a gateway is running, a change is first validated in a pod of its own. It cuts no running connection.
  - Takes the gateway away from a team that no longer asks for one. Its namespace stays, with the keys in it.
  - Reads C(cage_gateway_image), C(cage_gateway_pull_secrets), C(cage_upstream_proxy) and C(cage_ca_certificates).
options:
  start_timeout:
    description: Seconds to wait for a change to be validated, and again for the pods to take it up.
    type: float
    default: 120
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Let a team's agents fetch packages by name
  agentcage.fleet.egress_gateway:
    kubeconfig: ~/.kube/config
    context: staging
    teams:
      payments:
        egress: ["*.pkg.example.org"]
        cluster: {namespace: payments-agents, gateway: true}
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
incomplete:
  description: The teams whose gateway is down, or lacks a key.
  returned: when the step ran to its end
  type: list
  elements: str
changes:
  description: Each object written, with C(team), C(action) and C(object).
  returned: when the server answered
  type: list
  elements: dict
"""
