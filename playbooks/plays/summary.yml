---
- name: Summarise
  hosts: "{{ __cage_scope | default('workstations:clusters') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Print the summary # noqa: run-once[task]
      agentcage.fleet.run_summary:
        notes: "{{ __cage_validation.notes | default([]) }}"
      run_once: true
      register: __cage_summary

    - name: Fail the hosts that are not caged as asked
      ansible.builtin.fail:
        msg: "{{ __cage_summary.states[inventory_hostname] }}: see the summary above"
      when: __cage_summary.states[inventory_hostname] in ['failed', 'unreachable', 'held']
