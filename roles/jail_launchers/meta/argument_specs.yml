---
argument_specs:
  main:
    short_description: Make an agent's name start it in the jail
    description:
      - Installs launchers and shell functions, so that typing an agent's name starts it in the jail.
      - It leaves its result in C(jail_launchers_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role jail_launchers
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.jail_launchers]
    options:
      jail_launchers_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      jail_launchers_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      jail_launchers_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      jail_launchers_users:
        description: The developers. Follows C(cage_users).
        type: raw
      jail_launchers_state:
        description: V(absent) takes away what the role put there.
        type: str
        choices: [present, absent]
        default: present
      jail_launchers_ai_jail_path:
        description: Where ai-jail is. Follows C(ai_jail_path).
        type: str
      jail_launchers_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
