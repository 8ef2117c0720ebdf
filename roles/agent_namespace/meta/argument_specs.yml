---
argument_specs:
  main:
    short_description: Create each team's namespace and make its pod baseline binding
    description:
      - Creates each team's namespace with Pod Security, admission rules, a ServiceAccount and a quota.
      - It leaves its result in C(agent_namespace_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role agent_namespace
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.agent_namespace]
    options:
      agent_namespace_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      agent_namespace_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      agent_namespace_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      agent_namespace_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      agent_namespace_context:
        description: Its context. Follows C(cage_context).
        type: raw
      agent_namespace_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
