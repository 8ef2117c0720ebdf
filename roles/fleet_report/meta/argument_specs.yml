---
argument_specs:
  main:
    short_description: Write the fleet's report as HTML, JSON and JUnit
    description:
      - Merges the saved results with the inventory, on the controller. It reaches no host.
      - It leaves its result in C(fleet_report_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role fleet_report
        hosts: workstations:clusters
        gather_facts: false
        roles: [agentcage.fleet.fleet_report]
    options:
      fleet_report_dest:
        description: The folder on the controller for the report. Follows C(cage_output).
        type: str
      fleet_report_results:
        description: More result files, or folders of them. Follows C(cage_results).
        type: raw
      fleet_report_stale_after:
        description: The age at which a result turns to unknown. Follows C(cage_stale_after).
        type: str
      fleet_report_keep:
        description: Also write dated copies. Follows C(cage_report_keep).
        type: bool
