---
- name: Apply the gateways
  agentcage.fleet.egress_gateway:
    teams: "{{ egress_gateway_teams }}"
    only: "{{ egress_gateway_only }}"
    fleet: "{{ egress_gateway_fleet }}"
    kubeconfig: "{{ egress_gateway_kubeconfig | default(omit, true) }}"
    context: "{{ egress_gateway_context | default(omit, true) }}"
    defer_errors: "{{ egress_gateway_defer_errors }}"
    start_timeout: "{{ egress_gateway_start_timeout }}"
  register: egress_gateway_result
