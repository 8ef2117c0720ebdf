---
- name: Write the jail policies
  agentcage.fleet.jail_policy:
    teams: "{{ jail_policy_teams }}"
    only: "{{ jail_policy_only }}"
    fleet: "{{ jail_policy_fleet }}"
    users: "{{ jail_policy_users }}"
    state: "{{ jail_policy_state }}"
    ai_jail_path: "{{ jail_policy_ai_jail_path }}"
    defer_errors: "{{ jail_policy_defer_errors }}"
  register: jail_policy_result
