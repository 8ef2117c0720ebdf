---
jail_launchers_teams: {}
jail_launchers_only: "{{ cage_only | default([]) }}"
jail_launchers_fleet: "{{ cage_fleet | default('default') }}"
jail_launchers_users: "{{ cage_users | default([]) }}"
jail_launchers_state: present
jail_launchers_ai_jail_path: "{{ ai_jail_path | default('/usr/local/bin/ai-jail') }}"
jail_launchers_defer_errors: "{{ __cage_summarised | default(false) }}"
