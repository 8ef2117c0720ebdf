---
argument_specs:
  main:
    short_description: Check that a cluster is ready, changing nothing
    description:
      - Checks the version, our rights, the CNI, DNS, Tetragon and the nodes, and changes nothing.
      - It leaves its result in C(cluster_preflight_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role cluster_preflight
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.cluster_preflight]
    options:
      cluster_preflight_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      cluster_preflight_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      cluster_preflight_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      cluster_preflight_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      cluster_preflight_context:
        description: Its context. Follows C(cage_context).
        type: raw
      cluster_preflight_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
