---
argument_specs:
  main:
    short_description: Write the agents' permission files
    description:
      - Turns the teams' allow, ask and deny lists into each agent's own permission file.
      - It leaves its result in C(agent_bootstrap_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role agent_bootstrap
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.agent_bootstrap]
    options:
      agent_bootstrap_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      agent_bootstrap_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      agent_bootstrap_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      agent_bootstrap_users:
        description: The developers. Follows C(cage_users).
        type: raw
      agent_bootstrap_state:
        description: V(absent) takes away what the role put there.
        type: str
        choices: [present, absent]
        default: present
      agent_bootstrap_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
