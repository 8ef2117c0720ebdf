---
# Validates every policy, rolls out both tracks and prints a summary.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml

- name: Workstations
  ansible.builtin.import_playbook: plays/workstations.yml

- name: Clusters
  ansible.builtin.import_playbook: plays/clusters.yml

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
