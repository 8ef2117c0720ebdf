#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_preflight
short_description: Check that a cluster is ready for a rollout
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Looks at the version, our own rights, the CNI, Cilium's settings, DNS, Tetragon, the nodes' kernels and the
    runtime handlers.
  - Fails only on what would break the rollout. What can't be found out is V(unknown), and a warning.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes.read_only
"""

EXAMPLES = r"""
- name: Check a cluster
  agentcage.fleet.cluster_preflight:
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
platform:
  description: V(kubernetes), V(rke2) or V(openshift).
  returned: when the server answered
  type: str
version:
  description: The server's version.
  returned: when the server answered
  type: str
findings:
  description: Each with C(check), C(status) (V(ok), V(warning), V(unknown) or V(failed)), C(message) and C(fix).
  returned: when the server answered
  type: list
  elements: dict
"""
