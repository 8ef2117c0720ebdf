---
- name: Converge this workstation
  ansible.builtin.import_playbook: playbooks/pull.yml
