---
- name: Check the pin and the checksum
  ansible.builtin.assert:
    that: __ai_jail_fault == ''
    fail_msg: "{{ __ai_jail_fault }}"
    quiet: true
  vars:
    __ai_jail_fault: "{{ ai_jail_version | agentcage.fleet._ai_jail_fault(ai_jail_method, ai_jail_checksum, ai_jail_src) }}"
  when: ai_jail_state == 'present'
