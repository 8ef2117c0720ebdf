---
- name: Set up AWX
  ansible.builtin.import_playbook: playbooks/awx.yml
