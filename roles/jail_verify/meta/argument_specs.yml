---
argument_specs:
  main:
    short_description: Try each control of a workstation with a canary
    description:
      - Runs a canary in each real jail, and outside for comparison, and gives each control one of five states.
      - It leaves its result in C(jail_verify_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role jail_verify
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.jail_verify]
    options:
      jail_verify_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      jail_verify_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      jail_verify_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      jail_verify_users:
        description: The developers. Follows C(cage_users).
        type: raw
      jail_verify_ai_jail_path:
        description: Where ai-jail is. Follows C(ai_jail_path).
        type: str
      jail_verify_canaries:
        description: Whether the canaries run, or only the settings are read.
        type: bool
        default: true
      jail_verify_strict:
        description: Fail also if a control is unknown. Follows C(cage_fail_on_unknown).
        type: bool
      jail_verify_dest:
        description: The folder on the controller for the result; none if blank. Follows C(cage_output).
        type: str
      jail_verify_stale_after:
        description: The age at which a result turns to unknown. Follows C(cage_stale_after).
        type: str
      jail_verify_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
