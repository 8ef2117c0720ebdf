---
- name: Make bwrap work for each developer
  agentcage.fleet.bubblewrap:
    users: "{{ bubblewrap_users | agentcage.fleet.user_names }}"
    state: "{{ bubblewrap_state }}"
    max_namespaces: "{{ bubblewrap_max_namespaces }}"
    defer_errors: "{{ bubblewrap_defer_errors }}"
  register: bubblewrap_result
