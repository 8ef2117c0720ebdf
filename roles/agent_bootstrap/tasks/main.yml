---
- name: Write the agents' permission files
  agentcage.fleet.agent_bootstrap:
    teams: "{{ agent_bootstrap_teams }}"
    only: "{{ agent_bootstrap_only }}"
    fleet: "{{ agent_bootstrap_fleet }}"
    users: "{{ agent_bootstrap_users }}"
    state: "{{ agent_bootstrap_state }}"
    defer_errors: "{{ agent_bootstrap_defer_errors }}"
  register: agent_bootstrap_result
