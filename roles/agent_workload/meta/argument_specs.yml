---
argument_specs:
  main:
    short_description: Deploy each team's agents as hardened workloads
    description:
      - Deploys each team's hardened workloads, once its network is closed.
      - It leaves its result in C(agent_workload_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role agent_workload
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.agent_workload]
    options:
      agent_workload_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      agent_workload_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      agent_workload_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      agent_workload_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      agent_workload_context:
        description: Its context. Follows C(cage_context).
        type: raw
      agent_workload_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
