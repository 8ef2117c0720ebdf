---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Only DNS and the destination are allowed
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n payments describe networkpolicies
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout | regex_findall('To Port: (.*)') != ['53/UDP', '53/TCP', '443/TCP']
        or 'isolated for ingress' not in seen.stdout
