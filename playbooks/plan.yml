---
# Says what the inventory opens and closes, compared with cage_base. It reaches no host and no cluster.
- name: Plan
  hosts: "{{ 'all' if groups.all else 'localhost' }}" # as --limit would skip a play on any one host
  gather_facts: false
  strategy: linear # only this one keeps run_once
  any_errors_fatal: true
  tasks:
    - name: Compare the inventories # noqa: run-once[task]
      agentcage.fleet.policy_plan:
        base: "{{ cage_base | default('') }}"
        dest: "{{ cage_output | default('output', true) }}"
        fail_on_open: "{{ cage_fail_on_open | default(false, true) }}"
      run_once: true
