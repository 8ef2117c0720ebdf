---
- name: Look for {{ ai_jail_method }}
  ansible.builtin.stat:
    path: "{{ item }}"
    get_checksum: false
  loop: "{{ __ai_jail_installers }}"
  register: __ai_jail_candidates

- name: Require {{ ai_jail_method }}
  ansible.builtin.assert:
    that: __ai_jail_candidates.results | selectattr('stat.exists') | length > 0
    fail_msg: >-
      {{ ai_jail_method }} is not at {{ __ai_jail_installers | join(', ') }}.
      Fix: install it, name it in ai_jail_installer, or set ai_jail_checksum to install the release archive.
    quiet: true
