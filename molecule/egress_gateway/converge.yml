---
- name: Converge
  hosts: clusters
  gather_facts: false
  roles:
    - agentcage.fleet.egress_gateway
