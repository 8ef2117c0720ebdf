---
jail_audit_teams: {}
jail_audit_only: "{{ cage_only | default([]) }}"
jail_audit_fleet: "{{ cage_fleet | default('default') }}"
jail_audit_users: "{{ cage_users | default([]) }}"
jail_audit_ai_jail_path: "{{ ai_jail_path | default('/usr/local/bin/ai-jail') }}"
jail_audit_defer_errors: "{{ __cage_summarised | default(false) }}"
