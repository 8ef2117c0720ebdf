---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: The gateway has its parts, and its settings have no secret
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n agentcage-payments get deployment,service,pdb,networkpolicy,configmap gateway -o yaml
      register: seen
      changed_when: false
      failed_when: >-
        seen.rc != 0 or 'replicas: 2' not in seen.stdout or 'PRIVATE KEY' in seen.stdout
        or 'corp:the-password' | b64encode in seen.stdout

    - name: The team's namespace has the trust store, and no Secret
      ansible.builtin.command:
        cmd: "{{ kubectl }} -n payments get configmaps,secrets -o name"
      register: seen
      changed_when: false
      failed_when: seen.stdout_lines != ['configmap/agentcage-trust', 'configmap/kube-root-ca.crt']
