---
network_policy_teams: {}
network_policy_only: "{{ cage_only | default([]) }}"
network_policy_fleet: "{{ cage_fleet | default('default') }}"
network_policy_kubeconfig: "{{ cage_kubeconfig | default('') }}"
network_policy_context: "{{ cage_context | default('') }}"
network_policy_defer_errors: "{{ __cage_summarised | default(false) }}"
