---
- name: Verify
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: Typing claude starts it in the jail
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'cd src/app && PATH=/opt/agents/bin:$PATH claude --version'
      register: seen
      changed_when: false
      failed_when: >-
        'Jail Active' not in seen.stderr or 'Claude Code' not in seen.stdout

    - name: Untrusted code gets a read-only project
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'cd src/web && cage-untrusted touch new'
      register: seen
      changed_when: false
      failed_when: >-
        'Read-only file system' not in seen.stderr
