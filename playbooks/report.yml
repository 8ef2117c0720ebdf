---
# Asks each host how it stands, and writes the report to cage_output. Neither a failed control nor a silent host fails it.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml

- name: Look
  ansible.builtin.import_playbook: plays/verify.yml
  vars:
    __cage_canaries: false
    __cage_ask: "{{ cage_report_gather | default(true) | string | trim | lower not in ['false', 'no', 'off', '0'] }}"

- name: Report
  hosts: workstations:clusters
  gather_facts: false
  tags: [always]
  tasks:
    - name: Write the report
      ansible.builtin.import_role:
        name: agentcage.fleet.fleet_report

    - name: Say where it is # noqa: run-once[task]
      ansible.builtin.debug:
        msg: >-
          {{ fleet_report_result.counts.failed }} failed, {{ fleet_report_result.counts.unknown }} unknown,
          {{ fleet_report_result.silent | length }} hosts without an answer.
          {{ 'Not written in check mode:' if ansible_check_mode else 'Report:' }} {{ fleet_report_result.path }}
      run_once: true
