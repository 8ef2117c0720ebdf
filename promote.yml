---
- name: Promote
  ansible.builtin.import_playbook: playbooks/promote.yml
