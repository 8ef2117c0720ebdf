#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: render_manifests
short_description: Write a cluster's manifests to files
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Writes C(<team>.yaml) for each team, on the controller, without reaching the cluster. C(cage_cluster_facts) stands
    in for what a rollout would find out.
  - Of the TracingPolicies only the observing one is rendered, unless O(gated) is true.
options:
  dest:
    description: The folder to write to.
    type: path
    required: true
  gated:
    description:
      - Read the cluster, and also render the monitoring and enforcing policies as far as the gate has passed them.
      - It writes nothing to the cluster, and never takes a team a stage further.
    type: bool
    default: false
    version_added: 0.3.0
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Render for a GitOps repository
  agentcage.fleet.render_manifests:
    dest: output/{{ inventory_hostname }}
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level) (V(info), V(warning) or V(error)), C(message) and C(team).
  returned: always
  type: list
  elements: dict
files:
  description: The files that hold the manifests.
  returned: success
  type: list
  elements: str
"""
