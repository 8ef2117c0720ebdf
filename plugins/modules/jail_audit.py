#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jail_audit
short_description: Check ai-jail's real mount plan against the policy
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Runs C(ai-jail --dry-run) as each developer in each project, and reads the bwrap arguments, or on macOS the
    Seatbelt profile.
  - Fails if the home isn't a tmpfs, credentials are visible, or anything is writable, reachable or passed that the
    policy doesn't grant.
extends_documentation_fragment:
  - agentcage.fleet.policy
  - agentcage.fleet.policy.notes
  - agentcage.fleet.workstation
  - agentcage.fleet.workstation.binary
  - agentcage.fleet.attributes.read_only
"""

EXAMPLES = r"""
- name: Audit every project
  agentcage.fleet.jail_audit:
  become: true
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level) (V(info), V(warning) or V(error)), C(message) and C(team).
  returned: always
  type: list
  elements: dict
projects:
  description:
    - For each project C(user), C(project), C(team), C(faults) and C(controls).
    - A control is V(configured), V(failed), V(unknown) or V(not_applicable).
  returned: success
  type: list
  elements: dict
"""
