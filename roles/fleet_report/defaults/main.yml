---
fleet_report_dest: "{{ cage_output | default('output', true) }}"
fleet_report_results: "{{ cage_results | default([], true) }}"
fleet_report_stale_after: "{{ cage_stale_after | default('2d', true) }}"
fleet_report_keep: "{{ cage_report_keep | default(false, true) }}"
