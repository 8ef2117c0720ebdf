---
- name: Prepare
  hosts: workstations
  gather_facts: false
  become: true
  tasks:
    - name: Block user namespaces as the RHEL 9 STIG does
      ansible.builtin.shell:
        cmd: echo 'user.max_user_namespaces = 0' >{{ baseline }} && sysctl -p {{ baseline }}
        creates: "{{ baseline }}"
      vars:
        baseline: /etc/sysctl.d/99-user_max_user_namespaces.conf
