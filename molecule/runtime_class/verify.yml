---
- name: Verify
  hosts: clusters
  gather_facts: false
  tasks:
    - name: The class has a handler that kata-deploy installs
      ansible.builtin.command:
        cmd: >-
          {{ kubectl }} -n payments get runtimeclass kata -o jsonpath={.handler}/{.overhead.podFixed.memory}
      register: seen
      changed_when: false
      failed_when: >-
        seen.stdout != 'kata-qemu-runtime-rs/320Mi'
