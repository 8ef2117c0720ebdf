---
# Changes nothing: what each team did, what would be stopped, and what the gate says.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml

- name: Review
  hosts: clusters
  gather_facts: false
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    - name: Review
      block:
        - name: Review each team
          agentcage.fleet.tetragon_review:
            defer_errors: true
          register: tetragon_review_result

        - name: Hand the review to the approval
          ansible.builtin.set_stats:
            data:
              agentcage_review: "{{ {inventory_hostname: tetragon_review_result.approvable} }}"
          when: tetragon_review_result.approvable is defined

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

- name: Review the workstations' names
  hosts: workstations
  gather_facts: false
  strategy: linear # only this one keeps run_once
  tags: [jail_review]
  tasks:
    # Without register, which would copy the result to every host.
    - name: Review each team's records # noqa: run-once[task]
      agentcage.fleet.jail_review:
        src: "{{ cage_output | default('output', true) }}"
        results: "{{ cage_results | default([], true) }}"
      run_once: true

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
  vars:
    __cage_scope: clusters
