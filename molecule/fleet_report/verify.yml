---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: What no canary has tried is configured
      ansible.builtin.assert:
        that: report.teams.payments.cluster.egress.state == 'configured' and report.counts.verified == 0
      vars:
        report: "{{ lookup('ansible.builtin.file', cage_output ~ '/report.json') | from_json }}"
