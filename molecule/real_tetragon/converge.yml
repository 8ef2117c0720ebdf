---
- name: Observe
  ansible.builtin.import_playbook: agentcage.fleet.clusters

- name: Pass the gate twice
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Take each step
      ansible.builtin.include_tasks: tasks/step.yml
      loop: [monitor, enforce]
