---
egress_gateway_teams: {}
egress_gateway_only: "{{ cage_only | default([]) }}"
egress_gateway_fleet: "{{ cage_fleet | default('default') }}"
egress_gateway_kubeconfig: "{{ cage_kubeconfig | default('') }}"
egress_gateway_context: "{{ cage_context | default('') }}"
egress_gateway_defer_errors: "{{ __cage_summarised | default(false) }}"
egress_gateway_start_timeout: 120
