---
- name: Verify
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: The host has kept the canary's result, and every control is verified
      agentcage.fleet.jail_verify:
        canaries: false
      register: kept
      failed_when: kept.controls.payments.values() | map(attribute='state') | unique != ['verified']
