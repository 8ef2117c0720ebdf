---
- name: Try the jails
  agentcage.fleet.jail_verify:
    teams: "{{ jail_verify_teams }}"
    only: "{{ jail_verify_only }}"
    fleet: "{{ jail_verify_fleet }}"
    users: "{{ jail_verify_users }}"
    ai_jail_path: "{{ jail_verify_ai_jail_path }}"
    canaries: "{{ jail_verify_canaries }}"
    strict: "{{ jail_verify_strict }}"
    dest: "{{ jail_verify_dest | default(omit, true) }}"
    stale_after: "{{ jail_verify_stale_after }}"
    defer_errors: "{{ jail_verify_defer_errors }}"
  register: jail_verify_result
