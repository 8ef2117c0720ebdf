---
- name: Fetch the binary and put it in place
  agentcage.fleet.ai_jail_install:
    version: "{{ ai_jail_version }}"
    path: "{{ ai_jail_path }}"
    method: "{{ ai_jail_method }}"
    checksum: "{{ ai_jail_checksum }}"
    mirror: "{{ ai_jail_mirror }}"
    url: "{{ ai_jail_url }}"
    src: "{{ ai_jail_src }}"
    installer: "{{ ai_jail_installer }}"
    users: "{{ ai_jail_users | agentcage.fleet.user_names }}"
    defer_errors: "{{ ai_jail_defer_errors }}"
  register: ai_jail_result
