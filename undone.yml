---
- name: Fail the promotion workflow
  ansible.builtin.import_playbook: playbooks/undone.yml
