---
# Stops the teams in cage_only everywhere, and records cage_reason. It validates nothing, so that no policy is in its way.
- name: Stop the teams
  ansible.builtin.import_playbook: plays/quarantine.yml
  vars:
    __cage_quarantine: present

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
