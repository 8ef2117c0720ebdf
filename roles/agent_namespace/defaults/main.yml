---
agent_namespace_teams: {}
agent_namespace_only: "{{ cage_only | default([]) }}"
agent_namespace_fleet: "{{ cage_fleet | default('default') }}"
agent_namespace_kubeconfig: "{{ cage_kubeconfig | default('') }}"
agent_namespace_context: "{{ cage_context | default('') }}"
agent_namespace_defer_errors: "{{ __cage_summarised | default(false) }}"
