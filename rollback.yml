---
- name: Roll back
  ansible.builtin.import_playbook: playbooks/rollback.yml
