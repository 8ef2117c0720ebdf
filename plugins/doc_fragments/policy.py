from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  teams:
    description:
      - The teams' policies by name, in place of the host's C(cage_team_<name>) variables.
      - C(cage_defaults), C(cage_overrides_<name>) and C(cage_floor) apply either way.
    type: dict
  only:
    description: The teams to work on, as a list or with commas. If blank, C(cage_only); if that is blank too, all.
    type: raw
  fleet:
    description: The label of what this inventory owns. If blank, C(cage_fleet), or else V(default).
    type: str
"""

    NOTES = r"""
options:
  defer_errors:
    description:
      - Only return warnings, and the errors of single teams, users or files, for M(agentcage.fleet.run_summary).
      - Otherwise warnings are shown, and such an error fails the task once the rest of its work is done.
    type: bool
    default: false
"""

    EVENTS = r"""
options:
  events_dest:
    description:
      - Where the record's OCSF events go, at least once. A folder on the controller, or a URL to POST them to.
      - Without it no events are made.
    type: str
    version_added: 0.3.0
  events_headers:
    description: The headers of each POST, such as C(Authorization).
    type: dict
    default: {}
    version_added: 0.3.0
  events_timeout:
    description: The seconds to wait for the receiver.
    type: float
    default: 20
    version_added: 0.3.0
"""
