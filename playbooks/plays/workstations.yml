---
# A host that fails or can't be reached stays in the run, so that the summary can name it and fail it last.
- name: Cage the workstations
  hosts: workstations
  gather_facts: false
  become: true
  ignore_unreachable: true
  serial:
    # A play sees no inventory variables of its own.
    - "{{ groups.workstations | default([]) | map('extract', hostvars, 'cage_pilot') | first | default('100%', true) }}"
    - 100%
  vars:
    __cage_summarised: "{{ 'always' not in ansible_skip_tags }}"
    __cage_roles: [bubblewrap, ai_jail, jail_policy, agent_bootstrap, jail_launchers, pull_timer, jail_audit]
    __cage_tagged_roles: >-
      {{ (__cage_roles if ansible_run_tags | intersect(['all', 'tagged']) else __cage_roles | intersect(ansible_run_tags))
         | difference(ansible_skip_tags) }}
    __cage_has_teams: "{{ __cage_policy is undefined or __cage_policy.teams | default([]) | length > 0 }}"
    # A host without teams is visited too: one that has left the inventory may still be on it.
    __cage_visited: >-
      {{ __cage_tagged_roles | length > 0 and __cage_stopped is undefined and (__cage_has_teams or not __cage_policy.only) }}
    __cage_results: >-
      {{ [jail_quarantine_result, jail_quarantine_listed_result, bubblewrap_result, ai_jail_result, jail_policy_result,
          agent_bootstrap_result, jail_launchers_result, pull_timer_result] | select('defined') }}
  tasks:
    # With the roles' own tags instead, skipping one role would skip this for all of them.
    - name: Prepare
      tags: [always]
      when: __cage_tagged_roles | length > 0
      block:
        - name: Resolve the host's policy
          agentcage.fleet.policy_info:
            track: workstation
          register: __cage_policy
          no_log: true # the policy may hold vaulted values

        - name: Check the settings of ai-jail
          ansible.builtin.import_role:
            name: agentcage.fleet.ai_jail
            tasks_from: preflight

        # Before the wait, as a pilot batch that fails must not leave a team running.
        - name: Stop the teams that the inventory has in quarantine
          agentcage.fleet.jail_quarantine:
            state: listed
            defer_errors: true
          register: jail_quarantine_listed_result
          vars:
            __cage_stop_quietly: "{{ __cage_summarised }}"
          when: cage_quarantined | default({}, true) | length > 0 and __cage_visited

        - name: Wait for the pilot batch
          ansible.builtin.import_tasks: ../tasks/pilot.yml
          when: ansible_play_batch[0] != ansible_play_hosts_all[0]

        - name: Make contact
          ansible.builtin.import_tasks: ../tasks/reach.yml
          when: __cage_visited

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml

    - name: Roll out
      when: __cage_visited and __cage_results | selectattr('stopped', 'defined') | length == 0
      vars:
        __cage_stop_quietly: "{{ __cage_summarised }}"
      block:
        - name: Install bubblewrap
          ansible.builtin.import_role:
            name: agentcage.fleet.bubblewrap
          when: __cage_has_teams
          tags: [bubblewrap]

        - name: Install ai-jail
          ansible.builtin.import_role:
            name: agentcage.fleet.ai_jail
          when: __cage_has_teams
          tags: [ai_jail]

        - name: Write the jail policies
          ansible.builtin.import_role:
            name: agentcage.fleet.jail_policy
          tags: [jail_policy]

        - name: Write the permission files
          ansible.builtin.import_role:
            name: agentcage.fleet.agent_bootstrap
          tags: [agent_bootstrap]

        - name: Install the launchers
          ansible.builtin.import_role:
            name: agentcage.fleet.jail_launchers
          tags: [jail_launchers]

        - name: Set or clear the timer
          ansible.builtin.import_role:
            name: agentcage.fleet.pull_timer
          when: pull_timer_url | length > 0 or 'pull_timer' in jail_policy_result.roles | default(['pull_timer'])
          tags: [pull_timer]

        # In check mode the audit would find the very faults that the run is about to mend.
        - name: Audit the jails
          ansible.builtin.import_role:
            name: agentcage.fleet.jail_audit
          when: not (ansible_check_mode and (ai_jail_result | default({}) is changed or jail_policy_result | default({}) is changed))
          tags: [jail_audit]

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml
