---
# Both verify and report come through here; the report's look sends in no canary.
- name: Verify the workstations
  hosts: "{{ [__cage_group] + __cage_left_out | default([]) }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars:
    __cage_group: workstations
    __cage_summarised: "{{ 'always' not in ansible_skip_tags }}"
    # A report ends without a summary.
    __cage_stop_quietly: "{{ __cage_summarised and __cage_canaries | default(true) }}"
    __cage_has_teams: "{{ __cage_policy.teams | default([]) | length > 0 }}"
  tasks:
    - name: Verify
      tags: [jail_verify]
      block:
        - name: Resolve the host's policy
          agentcage.fleet.policy_info:
            track: workstation
          register: __cage_policy
          no_log: true # the policy may hold vaulted values
          vars:
            __cage_stop_quietly: false # the summary doesn't read this task's result

        - name: Make contact
          ansible.builtin.import_tasks: ../tasks/reach.yml
          when: __cage_has_teams

        - name: Try each jail
          ansible.builtin.import_role:
            name: agentcage.fleet.jail_verify
          vars:
            jail_verify_canaries: "{{ __cage_canaries | default(true) }}"
          when: __cage_has_teams and __cage_contact | default({}) is not unreachable
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml

- name: Verify the clusters
  hosts: "{{ [__cage_group] + __cage_left_out | default([]) }}"
  gather_facts: false
  vars:
    __cage_group: clusters
    __cage_summarised: "{{ 'always' not in ansible_skip_tags }}"
    # A report ends without a summary.
    __cage_stop_quietly: "{{ __cage_summarised and __cage_canaries | default(true) }}"
  tasks:
    - name: Verify
      tags: [cluster_verify]
      block:
        - name: Try each namespace
          ansible.builtin.import_role:
            name: agentcage.fleet.cluster_verify
          vars:
            cluster_verify_canaries: "{{ __cage_canaries | default(true) }}"
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml
