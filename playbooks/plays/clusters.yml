---
- name: Cage the clusters
  hosts: clusters
  gather_facts: false
  vars:
    __cage_summarised: "{{ 'always' not in ansible_skip_tags }}"
    __cage_stop_quietly: "{{ __cage_summarised }}"
    __cage_results: >-
      {{ [cluster_preflight_result, agent_namespace_result, runtime_class_result, egress_gateway_result,
      network_policy_result, tracing_policy_result] | select('defined') }}
  tasks:
    - name: Roll out
      when: not __cage_passed_over | default(false) and __cage_results | selectattr('stopped', 'defined') | length == 0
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

        - name: Provide the gateways
          ansible.builtin.import_role:
            name: agentcage.fleet.egress_gateway
          tags: [egress_gateway]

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
