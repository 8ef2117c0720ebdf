---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: The policy only posts
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n payments get tracingpoliciesnamespaced -o jsonpath={..matchActions[*].action}
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout.split() | unique != ['Post']
