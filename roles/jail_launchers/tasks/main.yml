---
- name: Install the launchers
  agentcage.fleet.jail_launchers:
    teams: "{{ jail_launchers_teams }}"
    only: "{{ jail_launchers_only }}"
    fleet: "{{ jail_launchers_fleet }}"
    users: "{{ jail_launchers_users }}"
    state: "{{ jail_launchers_state }}"
    ai_jail_path: "{{ jail_launchers_ai_jail_path }}"
    defer_errors: "{{ jail_launchers_defer_errors }}"
  register: jail_launchers_result
