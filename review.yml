---
- name: Review the evidence
  ansible.builtin.import_playbook: playbooks/review.yml
