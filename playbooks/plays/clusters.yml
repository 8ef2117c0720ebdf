---
- name: Cage the clusters
  hosts: clusters
  gather_facts: false
  vars:
    __cage_summarised: true
  tasks:
    - name: Roll out
      block:
        - name: Check the cluster
          ansible.builtin.import_role:
            name: agentcage.fleet.cluster_preflight
          tags: [cluster_preflight]

        - name: Create the namespaces
          ansible.builtin.import_role:
            name: agentcage.fleet.agent_namespace
          tags: [agent_namespace]

        - name: Provide the runtimes
          ansible.builtin.import_role:
            name: agentcage.fleet.runtime_class
          tags: [runtime_class]

        - name: Close the network
          ansible.builtin.import_role:
            name: agentcage.fleet.network_policy
          tags: [network_policy]

        - name: Observe
          ansible.builtin.import_role:
            name: agentcage.fleet.tracing_policy
          tags: [tracing_policy]

        - name: Start the agents
          ansible.builtin.import_role:
            name: agentcage.fleet.agent_workload
          tags: [agent_workload]

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml
