---
- name: Prepare
  hosts: workstations
  gather_facts: false
  become: true
  roles:
    - agentcage.fleet.bubblewrap
    - agentcage.fleet.ai_jail
    - agentcage.fleet.jail_policy
    - agentcage.fleet.jail_launchers
