---
- name: Cage every team
  ansible.builtin.import_playbook: playbooks/site.yml
