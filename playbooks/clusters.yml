---
# The cluster track alone.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml

- name: Clusters
  ansible.builtin.import_playbook: plays/clusters.yml

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
  vars:
    __cage_scope: clusters
