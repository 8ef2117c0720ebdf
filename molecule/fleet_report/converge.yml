---
- name: Converge
  hosts: clusters
  gather_facts: false
  roles:
    - agentcage.fleet.fleet_report
