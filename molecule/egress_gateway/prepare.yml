---
- name: Prepare
  hosts: clusters
  gather_facts: false
  roles:
    - agentcage.fleet.agent_namespace
