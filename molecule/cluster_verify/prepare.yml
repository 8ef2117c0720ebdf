---
- name: Prepare
  hosts: clusters
  gather_facts: false
  roles:
    - agentcage.fleet.agent_namespace
    - agentcage.fleet.runtime_class
    - agentcage.fleet.network_policy
