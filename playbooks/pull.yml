---
# What a workstation's own timer runs: converge, verify, and hand in the result.
- name: Follow the inventory's quarantines, whatever errors its policies have
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: Stop the listed teams, and release those that are no longer listed
      agentcage.fleet.jail_quarantine:
        state: exactly_listed
        defer_errors: true
      register: jail_quarantine_result
      vars:
        __cage_stop_quietly: "{{ 'always' not in ansible_skip_tags }}"

- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml
  vars:
    __cage_offline: true

- name: Workstations
  ansible.builtin.import_playbook: plays/workstations.yml

- name: Verify
  ansible.builtin.import_playbook: plays/verify.yml

- name: Hand in the result
  hosts: workstations
  gather_facts: false
  tasks:
    - name: Hand in
      when: cage_pull_result_dest | default('', true) | trim | length > 0 and jail_verify_result.path | default(none) is string
      block:
        - name: Deliver the result
          ansible.builtin.include_tasks: tasks/deliver.yml
          vars:
            __cage_folder: "{{ jail_verify_result.path | dirname }}"
            __cage_files: ["{{ jail_verify_result.path }}"]
            __cage_dest: "{{ cage_pull_result_dest | trim }}"
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/record_failure.yml

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
  vars:
    __cage_scope: workstations
