---
argument_specs:
  main:
    short_description: Apply each team's Tetragon policies
    description:
      - Keeps each team observed, and moves it towards its stage as far as the gate allows.
      - It leaves its result in C(tracing_policy_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role tracing_policy
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.tracing_policy]
    options:
      tracing_policy_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      tracing_policy_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      tracing_policy_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      tracing_policy_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      tracing_policy_context:
        description: Its context. Follows C(cage_context).
        type: raw
      tracing_policy_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
      tracing_policy_load_timeout:
        description: The seconds that the nodes get to load a policy.
        type: float
        default: 120
