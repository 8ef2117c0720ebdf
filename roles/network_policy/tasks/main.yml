---
- name: Apply the network policies
  agentcage.fleet.network_policy:
    teams: "{{ network_policy_teams }}"
    only: "{{ network_policy_only }}"
    fleet: "{{ network_policy_fleet }}"
    kubeconfig: "{{ network_policy_kubeconfig | default(omit, true) }}"
    context: "{{ network_policy_context | default(omit, true) }}"
    defer_errors: "{{ network_policy_defer_errors }}"
  register: network_policy_result
