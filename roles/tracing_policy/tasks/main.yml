---
- name: Apply the tracing policies
  agentcage.fleet.tracing_policy:
    teams: "{{ tracing_policy_teams }}"
    only: "{{ tracing_policy_only }}"
    fleet: "{{ tracing_policy_fleet }}"
    kubeconfig: "{{ tracing_policy_kubeconfig | default(omit, true) }}"
    context: "{{ tracing_policy_context | default(omit, true) }}"
    defer_errors: "{{ tracing_policy_defer_errors }}"
    load_timeout: "{{ tracing_policy_load_timeout }}"
  register: tracing_policy_result
