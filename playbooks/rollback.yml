---
# Takes the teams in cage_only back to observe. It validates nothing, so that no fault in a policy is in its way.
- name: Require a cluster
  ansible.builtin.import_playbook: plays/require_cluster.yml

- name: Roll back
  hosts: clusters
  gather_facts: false
  strategy: linear # the last task needs every cluster's answer
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    # In the workflow only what it has promoted, and not seen to pass, goes back.
    - name: Roll back
      vars:
        __cage_in_workflow: "{{ cage_workflow | default(false, true) | bool }}"
        __cage_suspects: >-
          {{ agentcage_promoted[inventory_hostname] | default([]) | difference(agentcage_passed[inventory_hostname] | default([])) }}
      when: not __cage_in_workflow or __cage_suspects | length > 0
      block:
        - name: Stop enforcing, and hold
          agentcage.fleet.tetragon_rollback:
            only: "{{ __cage_suspects if __cage_in_workflow else omit }}"
            defer_errors: true
          register: tetragon_rollback_result

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

    # A misspelt team must not pass for one that was rolled back.
    - name: Require each team to have been found somewhere
      ansible.builtin.set_fact:
        __cage_stopped:
          msg: "no cluster that answered has TracingPolicies for the team {{ __cage_nowhere | join(', ') }}. Fix: check cage_only and cage_fleet"
      vars:
        __cage_found: >-
          {{ ansible_play_hosts_all | map('extract', hostvars, ['tetragon_rollback_result', 'teams']) | select('defined') | flatten }}
        __cage_nowhere: "{{ tetragon_rollback_result.not_here | default([]) | difference(__cage_found) }}"
      when: __cage_nowhere | length > 0

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
  vars:
    __cage_scope: clusters
