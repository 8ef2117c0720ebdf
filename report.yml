---
- name: Write the report
  ansible.builtin.import_playbook: playbooks/report.yml
