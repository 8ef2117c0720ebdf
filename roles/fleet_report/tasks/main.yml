---
- name: Write the report # noqa: run-once[task]
  agentcage.fleet.fleet_report:
    dest: "{{ fleet_report_dest }}"
    results: "{{ fleet_report_results }}"
    stale_after: "{{ fleet_report_stale_after }}"
    keep: "{{ fleet_report_keep }}"
  run_once: true
  register: fleet_report_result
