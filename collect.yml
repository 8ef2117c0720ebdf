---
- name: Collect the evidence
  ansible.builtin.import_playbook: playbooks/collect.yml
