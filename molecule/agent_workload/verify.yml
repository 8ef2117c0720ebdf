---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Admission lets the workload's pod in
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n payments get pods -o jsonpath={..runtimeClassName}
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != 'kata'
      until: seen.stdout != ''
      retries: 30
      delay: 1
