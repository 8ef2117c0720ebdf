---
- name: Prepare
  hosts: workstations
  gather_facts: false
  become: true
  roles:
    - agentcage.fleet.bubblewrap
    - agentcage.fleet.ai_jail
