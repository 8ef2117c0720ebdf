---
jail_verify_teams: {}
jail_verify_only: "{{ cage_only | default([]) }}"
jail_verify_fleet: "{{ cage_fleet | default('default') }}"
jail_verify_users: "{{ cage_users | default([]) }}"
jail_verify_ai_jail_path: "{{ ai_jail_path | default('/usr/local/bin/ai-jail') }}"
jail_verify_canaries: true
jail_verify_strict: "{{ cage_fail_on_unknown | default(false, true) }}"
jail_verify_dest: "{{ cage_output | default('output', true) }}/results"
jail_verify_stale_after: "{{ cage_stale_after | default('2d', true) }}"
jail_verify_defer_errors: "{{ __cage_summarised | default(false) }}"
