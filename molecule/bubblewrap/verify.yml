---
- name: Verify
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: A developer can make every namespace
      ansible.builtin.command:
        cmd: >-
          su - dev2 -c 'bwrap --unshare-all --ro-bind / / --proc /proc true'
      register: seen
      changed_when: false
      failed_when: >-
        seen.rc != 0

    - name: The fix survives a boot, despite the baseline
      ansible.builtin.command:
        cmd: >-
          sh -c "sysctl -q --system; sysctl -n user.max_user_namespaces"
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != '16384'

    - name: No other key is set
      ansible.builtin.command:
        cmd: >-
          grep -v ^# /etc/sysctl.d/zz-agentcage.conf
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != 'user.max_user_namespaces = 16384'
