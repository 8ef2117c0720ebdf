---
- name: Converge
  hosts: workstations
  gather_facts: false
  become: true
  roles:
    - agentcage.fleet.jail_verify
