---
- name: Check the cluster
  agentcage.fleet.cluster_preflight:
    teams: "{{ cluster_preflight_teams }}"
    only: "{{ cluster_preflight_only }}"
    fleet: "{{ cluster_preflight_fleet }}"
    kubeconfig: "{{ cluster_preflight_kubeconfig | default(omit, true) }}"
    context: "{{ cluster_preflight_context | default(omit, true) }}"
    defer_errors: "{{ cluster_preflight_defer_errors }}"
  register: cluster_preflight_result
