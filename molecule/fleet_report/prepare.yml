---
- name: Prepare
  hosts: clusters
  gather_facts: false
  roles:
    - agentcage.fleet.agent_namespace
    - agentcage.fleet.runtime_class
    - agentcage.fleet.network_policy
    - role: agentcage.fleet.cluster_verify
      cluster_verify_canaries: false
