---
bubblewrap_users: "{{ cage_users | default([]) }}"
bubblewrap_state: present
bubblewrap_max_namespaces: 16384
bubblewrap_defer_errors: "{{ __cage_summarised | default(false) }}"
