---
argument_specs:
  main:
    short_description: Check ai-jail's real mount plan against the policy
    description:
      - Runs C(ai-jail --dry-run) as each developer in each project, and fails on what the policy doesn't grant.
      - It leaves its result in C(jail_audit_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role jail_audit
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.jail_audit]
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
