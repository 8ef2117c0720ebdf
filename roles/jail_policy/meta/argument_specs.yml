---
argument_specs:
  main:
    short_description: Write each developer's and project's ai-jail policy
    description:
      - Closes everything in each developer's C(~/.ai-jail), and puts each project's grants in its own C(.ai-jail).
      - It leaves its result in C(jail_policy_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role jail_policy
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.jail_policy]
    options:
      jail_policy_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      jail_policy_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      jail_policy_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      jail_policy_users:
        description: The developers. Follows C(cage_users).
        type: raw
      jail_policy_state:
        description: V(absent) takes away what the role put there.
        type: str
        choices: [present, absent]
        default: present
      jail_policy_ai_jail_path:
        description: Where ai-jail is. Follows C(ai_jail_path).
        type: str
      jail_policy_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
