---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: An ordinary pod is refused
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n payments run plain --image=busybox --dry-run=server
      register: seen
      changed_when: false
      failed_when: >-
        'violates PodSecurity' not in seen.stderr

    - name: A quota is in place
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n payments get quota agentcage -o jsonpath={.spec.hard.pods}
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != '50'
