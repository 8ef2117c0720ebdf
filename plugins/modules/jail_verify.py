#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_verify
short_description: Try each control of a workstation with a canary
version_added: 0.2.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Runs a canary as each developer in each project's real jail, through ai-jail and through a launcher, and once
    outside for comparison. It touches only decoys of its own.
  - Fails if a control has failed.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.verify
  - agentcage.fleet.verify.stale
  - agentcage.fleet.workstation
  - agentcage.fleet.workstation.binary
"""

EXAMPLES = r"""
- name: Verify every team
  agentcage.fleet.jail_verify:
  become: true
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
