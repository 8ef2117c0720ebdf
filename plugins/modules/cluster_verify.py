#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_verify
short_description: Try each control of a cluster with a canary
version_added: 0.2.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Asks admission about bad pods by dry run, and runs a short-lived pod in each team's namespace. A listener and an
    uncaged pod for comparison run in the namespace C(agentcage).
  - Fails if a control has failed.
options:
  image:
    description: The canaries' image, which must have BusyBox.
    type: str
    default: busybox:1.37.0
  pull_secrets:
    description: Secrets for pulling it, under the same names in each team's namespace and in C(agentcage).
    type: list
    elements: str
    default: []
  start_timeout:
    description: The seconds that each step of a canary's start may take.
    type: float
    default: 120
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.verify
  - agentcage.fleet.verify.stale
  - agentcage.fleet.connection
"""

EXAMPLES = r"""
- name: Verify one team, with an image from a mirror
  agentcage.fleet.cluster_verify:
    only: payments
    image: registry.example.org/busybox:1.37.0
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level) (V(info), V(warning) or V(error)), C(message) and C(team).
  returned: always
  type: list
  elements: dict
controls:
  description:
    - For each team and each of the eight controls its C(state), C(reason) and C(trials).
    - A state is V(verified), V(configured), V(failed), V(unknown) or V(not_applicable).
    - A trial has C(tried), C(seen), C(state), C(fix) and C(where).
  returned: success
  type: dict
passed:
  description: The teams in which no control has failed.
  returned: success
  type: list
  elements: str
path:
  description: The file that the result was saved to, or null.
  returned: success
  type: str
packed:
  description: The result as one line of text. M(agentcage.fleet.fleet_report) reads lists of these.
  returned: success
  type: str
"""
