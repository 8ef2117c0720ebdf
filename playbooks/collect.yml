---
# Meant for a schedule. It validates nothing: a fault in one policy must not lose everyone's events.
- name: Require a cluster
  ansible.builtin.import_playbook: plays/require_cluster.yml
  vars:
    __cage_optional: true # a fleet may have only workstations

- name: Collect
  hosts: clusters
  gather_facts: false
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    - name: Collect
      block:
        - name: Fold new events into the evidence
          agentcage.fleet.tetragon_collect:
            webhook: "{{ cage_webhook | default(omit, true) }}"
            events_dest: "{{ cage_events_dest | default(omit, true) }}"
            events_headers: "{{ cage_events_headers | default(omit, true) }}"
            defer_errors: true
          register: tetragon_collect_result

      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

- name: Collect from the workstations
  hosts: &workstations "{{ 'workstations' | agentcage.fleet._unless_sealed(groups, hostvars | default({})) }}"
  gather_facts: false
  tags: [jail_collect]
  vars:
    __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"
  tasks:
    - name: Fetch the record of names
      agentcage.fleet.jail_collect:
        dest: "{{ cage_output | default('output', true) }}"
        events_dest: "{{ cage_events_dest | default(omit, true) }}"
        events_headers: "{{ cage_events_headers | default(omit, true) }}"
        defer_errors: true
      become: true
      register: jail_collect_result
      when: cage_report_gather | default('') | string | lower not in ['false', 'no', 'off', '0']

- name: Collect what the laptops have handed in
  hosts: *workstations
  gather_facts: false
  strategy: linear # only this one keeps run_once
  tags: [jail_collect]
  tasks:
    - name: Take the names from the results # noqa: run-once[task]
      agentcage.fleet.jail_collect:
        dest: "{{ cage_output | default('output', true) }}"
        results: "{{ cage_results }}"
        events_dest: "{{ cage_events_dest | default(omit, true) }}"
        events_headers: "{{ cage_events_headers | default(omit, true) }}"
        defer_errors: true
      run_once: true
      register: jail_collect_pulled_result
      when: cage_results | default([], true) | length > 0

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
  vars:
    __cage_workstations: *workstations
    __cage_scope: "{{ __cage_workstations }},clusters"
