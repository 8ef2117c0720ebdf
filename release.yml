---
- name: Release teams
  ansible.builtin.import_playbook: playbooks/release.yml
