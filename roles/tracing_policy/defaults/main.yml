---
tracing_policy_teams: {}
tracing_policy_only: "{{ cage_only | default([]) }}"
tracing_policy_fleet: "{{ cage_fleet | default('default') }}"
tracing_policy_kubeconfig: "{{ cage_kubeconfig | default('') }}"
tracing_policy_context: "{{ cage_context | default('') }}"
tracing_policy_defer_errors: "{{ __cage_summarised | default(false) }}"
tracing_policy_load_timeout: 120
