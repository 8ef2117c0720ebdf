---
- name: Make a staging folder
  ansible.builtin.tempfile:
    state: directory
    prefix: agentcage.
    # cargo runs build scripts there, and /tmp is the likelier of the two to be small or noexec.
    path: /var/tmp
  register: __ai_jail_staging
  changed_when: false

- name: Fetch and install
  block:
    - name: Find the installer
      ansible.builtin.include_tasks: installer.yml
      when: ai_jail_method != 'archive'

    - name: Fetch the binary by {{ ai_jail_method }}
      ansible.builtin.include_tasks: "{{ ai_jail_method }}.yml"

    - name: Put the binary in place
      agentcage.fleet.ai_jail:
        version: "{{ ai_jail_version }}"
        path: "{{ ai_jail_path }}"
        src: "{{ __ai_jail_file }}"
        checksum: "{{ __ai_jail_checksum if ai_jail_method == 'archive' and __ai_jail_checksum != 'published' else omit }}"
        users: "{{ ai_jail_users | agentcage.fleet.user_names }}"
        defer_errors: "{{ ai_jail_defer_errors }}"
      register: ai_jail_result

  always:
    - name: Delete the staging folder
      ansible.builtin.file:
        path: "{{ __ai_jail_staging.path }}"
        state: absent
      changed_when: false
