---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Without nodes, only what the API server alone can show is verified
      agentcage.fleet.cluster_verify:
        canaries: false
      register: kept
      failed_when: >-
        kept.controls.payments | dict2items | selectattr('value.state', 'eq', 'verified') | map(attribute='key') != ['no_push']
        or kept.controls.payments.egress.state != 'unknown'
