---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: What an empty control plane can't tell is unknown
      agentcage.fleet.cluster_preflight:
      register: seen
      failed_when: >-
        seen.findings | items2dict(key_name='check', value_name='status') != {
          'kubernetes': 'ok', 'permissions': 'ok', 'tetragon': 'warning',
          'cni': 'unknown', 'dns': 'unknown', 'kernels': 'unknown', 'runtime': 'unknown'}
