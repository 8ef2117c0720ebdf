---
- name: Verify
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: A developer runs the pinned version
      ansible.builtin.command:
        cmd: >-
          su - dev1 -c 'ai-jail --version'
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != 'ai-jail 2.14.0'

    - name: Only root can change it, and nothing is left behind
      ansible.builtin.command:
        cmd: >-
          sh -c "stat -c %U:%a /usr/local/bin/ai-jail; ls -A /var/tmp /usr/local/bin"
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout.split() != ['root:755', '/usr/local/bin:', 'ai-jail', '/var/tmp:']
