---
# Needs Rust 1.88 or newer and a C compiler; cargo's own message says when they are missing.
- name: Build it with cargo
  ansible.builtin.command:
    argv:
      - "{{ __ai_jail_tool.path }}"
      - install
      - --quiet
      - --locked
      - --version={{ ai_jail_version }}
      - --root={{ __ai_jail_staging.path }}
      - --target-dir={{ __ai_jail_staging.path }}/target
      - ai-jail
    creates: "{{ __ai_jail_file }}"
  changed_when: false
