---
- name: Reach the workstation
  ansible.builtin.raw: exit 0 # a module would take ten times as long
  changed_when: false
  check_mode: false
  register: __cage_contact

- name: Keep an unreachable host for the summary
  ansible.builtin.set_fact:
    __cage_stopped: "{{ __cage_contact }}"
  when: __cage_contact is unreachable
