---
- name: Verify
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: The jail writes the project, and reads no secret
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'cd src/app && ai-jail -- sh -c "cat ~/.ssh/* .env; touch new && echo written"'
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != 'written'

    - name: The team's host is allowed there
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'cd src/app && ai-jail --dry-run sh'
      register: seen
      changed_when: false
      failed_when: >-
        '--allow-host packages.example.org' not in seen.stdout

    - name: No host is allowed elsewhere
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'cd src/web && ai-jail --dry-run sh'
      register: seen
      changed_when: false
      failed_when: >-
        seen.rc != 0 or '--allow-host' in seen.stdout
