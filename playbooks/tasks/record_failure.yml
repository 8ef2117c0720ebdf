---
- name: Keep the failure for the summary
  ansible.builtin.set_fact:
    __cage_stopped: "{{ ansible_failed_result }}"
  tags: [always]
