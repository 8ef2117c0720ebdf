---
agent_workload_teams: {}
agent_workload_only: "{{ cage_only | default([]) }}"
agent_workload_fleet: "{{ cage_fleet | default('default') }}"
agent_workload_kubeconfig: "{{ cage_kubeconfig | default('') }}"
agent_workload_context: "{{ cage_context | default('') }}"
agent_workload_defer_errors: "{{ __cage_summarised | default(false) }}"
