---
- name: Verify every control
  ansible.builtin.import_playbook: playbooks/verify.yml
