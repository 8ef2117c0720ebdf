---
# The workstation track alone.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml
  vars:
    __cage_offline: true

- name: Workstations
  ansible.builtin.import_playbook: plays/workstations.yml

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
  vars:
    __cage_scope: workstations
