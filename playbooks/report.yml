---
# Asks each host how it stands, and writes the report to cage_output. Neither a failed control nor a silent host fails it.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml
  vars:
    __cage_show: [errors, warnings]

- name: Look
  ansible.builtin.import_playbook: plays/verify.yml
  vars:
    __cage_canaries: false
    # By pattern: a task that ends each host's play takes Ansible minutes at 2,000 hosts.
    __cage_members: "{{ groups[__cage_group] | default([]) }}"
    __cage_answers: "{{ __cage_members | map('extract', hostvars, 'cage_report_gather') | map('default', '') | map('string') | map('lower') }}"
    # Ansible looks each name of a pattern up among all hosts, so a whole group is left out by its own name.
    __cage_left_out: >-
      {% set hosts = __cage_members | zip(__cage_answers) | selectattr(1, 'in', ['false', 'no', 'off', '0']) | map('first') | list
      %}{{ (hosts if hosts | length < __cage_members | length else [__cage_group]) | map('regex_replace', '^', '!') | list }}

- name: Report # noqa: run-once[play]
  hosts: workstations:clusters
  gather_facts: false
  strategy: linear # only this one keeps run_once
  run_once: true
  tags: [always]
  tasks:
    - name: Write the report
      ansible.builtin.import_role:
        name: agentcage.fleet.fleet_report

    - name: Keep it as an artifact
      ansible.builtin.set_stats:
        data:
          agentcage_report: "{{ fleet_report_result.artifact }}"

    - name: Deliver it
      ansible.builtin.include_tasks: tasks/deliver.yml
      vars:
        __cage_folder: "{{ fleet_report_result.path | dirname }}"
        __cage_files: "{{ fleet_report_result.files }}"
        __cage_dest: "{{ cage_report_dest | trim }}"
      when: cage_report_dest | default('', true) | trim | length > 0 and not ansible_check_mode

    - name: Say where it is
      ansible.builtin.debug:
        msg: >-
          {{ fleet_report_result.counts.failed }} failed, {{ fleet_report_result.counts.unknown }} unknown,
          {{ fleet_report_result.silent | length }} of the hosts without an answer.
          {{ 'Not written in check mode:' if ansible_check_mode else 'Report:' }} {{ fleet_report_result.path }}
