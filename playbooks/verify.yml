---
# Tries every control with a harmless canary, and fails if one has failed.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml

- name: Verify
  ansible.builtin.import_playbook: plays/verify.yml

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
