---
- name: Converge
  hosts: clusters
  gather_facts: false
  roles:
    - agentcage.fleet.cluster_verify
