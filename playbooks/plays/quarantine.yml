---
# Both quarantine and release come through here. No team's policy is read.
- name: Give the order to the clusters
  hosts: clusters
  gather_facts: false
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    - name: Give the order
      block:
        - name: Have the cluster follow it
          agentcage.fleet.cluster_quarantine:
            state: "{{ __cage_quarantine }}"
            reason: "{{ cage_reason | default(omit, true) }}"
            delete_pods: "{{ cage_delete_pods | default(false, true) }}"
            defer_errors: true
          register: cluster_quarantine_result

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml

- name: Give the order to the workstations
  hosts: workstations
  gather_facts: false
  become: true
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    - name: Give the order
      block:
        - name: Have the workstation follow it
          agentcage.fleet.jail_quarantine:
            state: "{{ __cage_quarantine }}"
            reason: "{{ cage_reason | default(omit, true) }}"
            defer_errors: true
          register: jail_quarantine_result

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: ../tasks/record_failure.yml

- name: Require the teams to have been found
  hosts: "{{ 'workstations:clusters' if groups.workstations | default([]) or groups.clusters | default([]) else 'localhost' }}"
  gather_facts: false
  strategy: linear # only this one keeps run_once
  tasks:
    # A misspelt team must not pass for one that was stopped.
    - name: Look for each team in the answers # noqa: run-once[task]
      ansible.builtin.set_fact:
        __cage_not_found: "{{ __cage_answers | map(attribute='not_here') | flatten | difference(__cage_answers | map(attribute='teams') | flatten) }}"
      vars:
        __cage_answers: >-
          {{ (ansible_play_hosts_all | map('extract', hostvars, 'cluster_quarantine_result') | select('defined') | list
              + ansible_play_hosts_all | map('extract', hostvars, 'jail_quarantine_result') | select('defined') | list)
             | selectattr('teams', 'defined') }}
      run_once: true

    - name: Require an inventory # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "No workstation or cluster is in this run, so nothing was done. Fix: check -i and --limit."
      when: not (groups.workstations | default([]) or groups.clusters | default([]))
      run_once: true

    - name: Keep a team that is nowhere for the summary
      ansible.builtin.set_fact:
        __cage_stopped:
          msg: "no host or cluster that answered has the team {{ __cage_not_found | join(', ') }}. Fix: check cage_only and cage_fleet"
      when: __cage_not_found | length > 0 and __cage_stopped is undefined
