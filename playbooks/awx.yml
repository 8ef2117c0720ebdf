---
# Creates the project, credentials, job templates, workflows and schedules in AWX.
- name: Set up AWX
  hosts: localhost
  gather_facts: false
  roles:
    - agentcage.fleet.awx_controller
