---
agent_bootstrap_teams: {}
agent_bootstrap_only: "{{ cage_only | default([]) }}"
agent_bootstrap_fleet: "{{ cage_fleet | default('default') }}"
agent_bootstrap_users: "{{ cage_users | default([]) }}"
agent_bootstrap_state: present
agent_bootstrap_defer_errors: "{{ __cage_summarised | default(false) }}"
