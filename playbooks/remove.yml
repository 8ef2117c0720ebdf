---
# Takes away what the collection put there for the teams in cage_only.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml
  vars:
    __cage_removal: true

- name: Take the teams off the workstations
  hosts: workstations
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars:
    __cage_summarised: "{{ 'always' not in ansible_skip_tags }}"
    __cage_stop_quietly: "{{ __cage_summarised }}"
    __cage_files_results: "{{ [jail_launchers_result, agent_bootstrap_result, jail_policy_result] | select('defined') }}"
    __cage_results: "{{ __cage_files_results + [pull_timer_result, ai_jail_result] | select('defined') }}"
    __cage_last_team_gone: "{{ __cage_files_results | map(attribute='teams', default=none) | list == [[], [], []] }}"
  tasks:
    - name: Prepare
      block:
        - name: Make contact
          ansible.builtin.import_tasks: tasks/reach.yml

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

    - name: Remove
      when: __cage_stopped is undefined and __cage_results | selectattr('stopped', 'defined') | length == 0
      block:
        - name: Remove the launchers
          ansible.builtin.import_role:
            name: agentcage.fleet.jail_launchers
          vars:
            jail_launchers_state: absent

        - name: Remove the permission rules
          ansible.builtin.import_role:
            name: agentcage.fleet.agent_bootstrap
          vars:
            agent_bootstrap_state: absent

        - name: Remove the jail policies
          ansible.builtin.import_role:
            name: agentcage.fleet.jail_policy
          vars:
            jail_policy_state: absent

        - name: Remove the timer
          ansible.builtin.import_role:
            name: agentcage.fleet.pull_timer
          vars:
            pull_timer_url: ""
          when: __cage_last_team_gone

        - name: Remove ai-jail
          ansible.builtin.import_role:
            name: agentcage.fleet.ai_jail
          vars:
            ai_jail_state: absent
          when: __cage_last_team_gone

        - name: Remove bubblewrap
          ansible.builtin.import_role:
            name: agentcage.fleet.bubblewrap
          vars:
            bubblewrap_state: absent
          when: __cage_last_team_gone

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

- name: Take the teams off the clusters
  hosts: clusters
  gather_facts: false
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    - name: Remove
      block:
        - name: Delete the workloads, then the guards
          agentcage.fleet.cluster_removal:
            defer_errors: true
          register: cluster_removal_result

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
