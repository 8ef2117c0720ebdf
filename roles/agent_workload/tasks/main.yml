---
- name: Apply the workloads
  agentcage.fleet.agent_workload:
    teams: "{{ agent_workload_teams }}"
    only: "{{ agent_workload_only }}"
    fleet: "{{ agent_workload_fleet }}"
    kubeconfig: "{{ agent_workload_kubeconfig | default(omit, true) }}"
    context: "{{ agent_workload_context | default(omit, true) }}"
    defer_errors: "{{ agent_workload_defer_errors }}"
  register: agent_workload_result
