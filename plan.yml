---
- name: Plan a change
  ansible.builtin.import_playbook: playbooks/plan.yml
