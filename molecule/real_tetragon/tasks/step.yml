---
- name: Let the agent work
  ansible.builtin.wait_for:
    timeout: 60

- name: Collect
  agentcage.fleet.tetragon_collect:

- name: Promote to {{ item }}
  agentcage.fleet.tracing_policy:
    promote: true
  register: promoted
  failed_when: promoted is failed or promoted.stages.trial != item
