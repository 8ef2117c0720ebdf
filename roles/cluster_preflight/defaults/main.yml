---
cluster_preflight_teams: {}
cluster_preflight_only: "{{ cage_only | default([]) }}"
cluster_preflight_fleet: "{{ cage_fleet | default('default') }}"
cluster_preflight_kubeconfig: "{{ cage_kubeconfig | default('') }}"
cluster_preflight_context: "{{ cage_context | default('') }}"
cluster_preflight_defer_errors: "{{ __cage_summarised | default(false) }}"
