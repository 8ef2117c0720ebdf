---
argument_specs:
  main:
    short_description: Deny all traffic but DNS and each team's destinations
    description:
      - Denies all traffic of each team's namespace but DNS and the team's destinations.
      - It leaves its result in C(network_policy_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role network_policy
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.network_policy]
    options:
      network_policy_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      network_policy_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      network_policy_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      network_policy_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      network_policy_context:
        description: Its context. Follows C(cage_context).
        type: raw
      network_policy_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
