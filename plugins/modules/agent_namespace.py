#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: agent_namespace
short_description: Create each team's namespace and make its pod baseline binding
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Applies the namespace with Pod Security V(restricted), a ValidatingAdmissionPolicy for what that lacks, a
    ServiceAccount without rights, a quota and default limits.
  - A namespace that is already in use, by pods that the baseline would refuse, is left alone until its team sets
    C(cluster.adopt).
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.connection
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Create the namespace of one team
  agentcage.fleet.agent_namespace:
    kubeconfig: ~/.kube/config
    context: staging
    teams:
      payments:
        cluster: {namespace: payments-agents}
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
