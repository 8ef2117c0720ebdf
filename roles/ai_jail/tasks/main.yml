---
- name: Check the settings
  ansible.builtin.import_tasks: preflight.yml

# An installation is only planned here: it needs the new binary first.
- name: Compare ai-jail with the pin
  agentcage.fleet.ai_jail:
    version: "{{ ai_jail_version }}"
    path: "{{ ai_jail_path }}"
    users: "{{ ai_jail_users | agentcage.fleet.user_names }}"
    state: "{{ ai_jail_state }}"
    defer_errors: "{{ ai_jail_defer_errors }}"
  check_mode: "{{ ansible_check_mode or ai_jail_state == 'present' }}"
  register: ai_jail_result

- name: Install ai-jail
  ansible.builtin.include_tasks: install.yml
  when: ai_jail_state == 'present' and ai_jail_result is changed and not ansible_check_mode
