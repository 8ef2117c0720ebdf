---
- name: Remove the trial
  ansible.builtin.import_playbook: agentcage.fleet.remove
