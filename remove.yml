---
- name: Remove teams
  ansible.builtin.import_playbook: playbooks/remove.yml
