---
argument_specs:
  main:
    short_description: Check ai-jail's real mount plan against the policy
    options:
      jail_audit_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      jail_audit_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      jail_audit_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      jail_audit_users:
        description: The developers. Follows C(cage_users).
        type: raw
      jail_audit_ai_jail_path:
        description: Where ai-jail is. Follows C(ai_jail_path).
        type: str
      jail_audit_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
