---
- name: Apply the namespaces, admission rules and quotas
  agentcage.fleet.agent_namespace:
    teams: "{{ agent_namespace_teams }}"
    only: "{{ agent_namespace_only }}"
    fleet: "{{ agent_namespace_fleet }}"
    kubeconfig: "{{ agent_namespace_kubeconfig | default(omit, true) }}"
    context: "{{ agent_namespace_context | default(omit, true) }}"
    defer_errors: "{{ agent_namespace_defer_errors }}"
  register: agent_namespace_result
