---
- name: Verify
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: Codex forbids the denied command
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'PATH=/opt/agents/bin:$PATH codex execpolicy check --rules /etc/codex/rules/agentcage.rules kubectl delete'
      register: seen
      changed_when: false
      failed_when: >-
        (seen.stdout | from_json).decision != 'forbidden'

    - name: OpenCode denies it
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'cd src/app && /opt/agents/bin/opencode debug config'
      register: seen
      changed_when: false
      failed_when: >-
        (seen.stdout | from_json).permission.bash['kubectl delete *'] != 'deny'

    - name: A developer can read Claude Code's rule, and can't change it
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'find /etc/claude-code -type f ! -writable -exec cat {} +'
      register: seen
      changed_when: false
      failed_when: >-
        'Bash(kubectl delete *)' not in (seen.stdout | from_json).permissions.deny
