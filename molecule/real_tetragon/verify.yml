---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Start an agent that reads a secret
      agentcage.fleet.agent_workload:
      vars:
        trial_offends: true

    - name: It is killed, and the good agent is not
      agentcage.fleet.tetragon_collect:
      register: collected
      until: collected.kills | default([]) | length > 0
      retries: 24
      delay: 5
      failed_when: collected.kills | map(attribute='path') | unique | list != ['/work/.ssh/key']

    - name: Rolling back deletes the enforcing policy
      agentcage.fleet.tetragon_rollback:
      register: rolled_back
      failed_when: rolled_back.changes | selectattr('object', 'search', 'agentcage-enforce-') | length != 1
