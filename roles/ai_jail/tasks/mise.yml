---
- name: Fetch it with mise
  ansible.builtin.command:
    argv:
      - "{{ __ai_jail_tool.path }}"
      - install-into
      - github:akitaonrails/ai-jail@{{ ai_jail_version }}
      - "{{ __ai_jail_staging.path }}/bin"
    chdir: "{{ __ai_jail_staging.path }}"
    creates: "{{ __ai_jail_file }}"
  changed_when: false
