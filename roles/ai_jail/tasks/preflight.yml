---
- name: Check the pin and the checksum
  vars:
    __ai_jail_fault: "{{ ai_jail_version | agentcage.fleet._ai_jail_fault(ai_jail_method, ai_jail_checksum, ai_jail_src) }}"
  when: ai_jail_state == 'present' and __ai_jail_fault != ''
  block:
    - name: Refuse them
      ansible.builtin.fail:
        msg: "{{ __ai_jail_fault }}"
      when: not __cage_summarised | default(false)

    - name: Leave the fault to the summary
      ansible.builtin.set_fact:
        __cage_stopped:
          msg: "{{ __ai_jail_fault }}"
