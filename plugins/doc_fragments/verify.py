from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  canaries:
    description: Whether the canaries run. Without them the settings are read, and their last result counts.
    type: bool
    default: true
  dest:
    description: A folder on the controller where the result is saved for M(agentcage.fleet.fleet_report).
    type: path
  strict:
    description: Fail also if a control is C(unknown).
    type: bool
    default: false
attributes:
  check_mode:
    description: Runs no canary, and saves nothing.
    support: full
  diff_mode:
    description: Has no changes to show.
    support: N/A
    details: What a canary makes is taken away again, and keeping its result doesn't count as a change.
"""

    STALE = r"""
options:
  stale_after:
    description: The age at which a result turns to C(unknown), such as V(12h) or V(7d).
    type: str
    default: 2d
"""
