---
- name: Cage the workstations
  ansible.builtin.import_playbook: playbooks/workstations.yml
