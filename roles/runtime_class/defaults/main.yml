---
runtime_class_teams: {}
runtime_class_only: "{{ cage_only | default([]) }}"
runtime_class_fleet: "{{ cage_fleet | default('default') }}"
runtime_class_kubeconfig: "{{ cage_kubeconfig | default('') }}"
runtime_class_context: "{{ cage_context | default('') }}"
runtime_class_defer_errors: "{{ __cage_summarised | default(false) }}"
