---
- name: Try the namespaces
  agentcage.fleet.cluster_verify:
    teams: "{{ cluster_verify_teams }}"
    only: "{{ cluster_verify_only }}"
    fleet: "{{ cluster_verify_fleet }}"
    kubeconfig: "{{ cluster_verify_kubeconfig | default(omit, true) }}"
    context: "{{ cluster_verify_context | default(omit, true) }}"
    image: "{{ cluster_verify_image }}"
    pull_secrets: "{{ cluster_verify_pull_secrets }}"
    start_timeout: "{{ cluster_verify_start_timeout }}"
    canaries: "{{ cluster_verify_canaries }}"
    strict: "{{ cluster_verify_strict }}"
    dest: "{{ cluster_verify_dest | default(omit, true) }}"
    stale_after: "{{ cluster_verify_stale_after }}"
    defer_errors: "{{ cluster_verify_defer_errors }}"
  register: cluster_verify_result
