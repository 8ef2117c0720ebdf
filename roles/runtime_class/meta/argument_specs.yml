---
argument_specs:
  main:
    short_description: Provide the RuntimeClass of teams that ask for Kata or gVisor
    description:
      - Reuses or creates the RuntimeClass for each team that runs under Kata or gVisor.
      - It leaves its result in C(runtime_class_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role runtime_class
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.runtime_class]
    options:
      runtime_class_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      runtime_class_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      runtime_class_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      runtime_class_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      runtime_class_context:
        description: Its context. Follows C(cage_context).
        type: raw
      runtime_class_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
