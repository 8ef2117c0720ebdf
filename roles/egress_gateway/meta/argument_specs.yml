---
argument_specs:
  main:
    short_description: Give teams a gateway that decides by host name and holds their keys
    description:
      - Runs Envoy for each team that has C(cluster.gateway), and takes it away from one that no longer has.
      - It leaves its result in C(egress_gateway_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role egress_gateway
        hosts: clusters
        gather_facts: false
        roles: [agentcage.fleet.egress_gateway]
    options:
      egress_gateway_teams:
        description: Policies by team name, in place of the host's C(cage_team_<name>) variables.
        type: dict
        default: {}
      egress_gateway_only:
        description: The teams to work on; all if blank. Follows C(cage_only).
        type: raw
      egress_gateway_fleet:
        description: The label of what this inventory owns. Follows C(cage_fleet).
        type: raw
      egress_gateway_kubeconfig:
        description: The cluster's kubeconfig. Follows C(cage_kubeconfig).
        type: raw
      egress_gateway_context:
        description: Its context. Follows C(cage_context).
        type: raw
      egress_gateway_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
      egress_gateway_start_timeout:
        description: Seconds to wait for a change to be validated, and again for the pods to take it up.
        type: float
        default: 120
