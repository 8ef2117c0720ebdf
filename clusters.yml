---
- name: Cage the clusters
  ansible.builtin.import_playbook: playbooks/clusters.yml
