---
- name: Stop teams
  ansible.builtin.import_playbook: playbooks/quarantine.yml
