---
ai_jail_version: 2.14.0
ai_jail_method: "{{ 'archive' if ai_jail_checksum or ai_jail_src else 'cargo' }}"
ai_jail_checksum: ""
ai_jail_mirror: https://github.com/akitaonrails/ai-jail/releases/download
ai_jail_url: ""
ai_jail_src: ""
ai_jail_installer: ""
ai_jail_path: /usr/local/bin/ai-jail
ai_jail_users: "{{ cage_users | default([]) }}"
ai_jail_state: present
ai_jail_defer_errors: "{{ __cage_summarised | default(false) }}"
