---
jail_policy_teams: {}
jail_policy_only: "{{ cage_only | default([]) }}"
jail_policy_fleet: "{{ cage_fleet | default('default') }}"
jail_policy_users: "{{ cage_users | default([]) }}"
jail_policy_state: present
jail_policy_ai_jail_path: "{{ ai_jail_path | default('/usr/local/bin/ai-jail') }}"
jail_policy_defer_errors: "{{ __cage_summarised | default(false) }}"
