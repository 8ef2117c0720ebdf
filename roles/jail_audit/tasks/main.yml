---
- name: Audit the mount plans
  agentcage.fleet.jail_audit:
    teams: "{{ jail_audit_teams }}"
    only: "{{ jail_audit_only }}"
    fleet: "{{ jail_audit_fleet }}"
    users: "{{ jail_audit_users }}"
    ai_jail_path: "{{ jail_audit_ai_jail_path }}"
    defer_errors: "{{ jail_audit_defer_errors }}"
  register: jail_audit_result
