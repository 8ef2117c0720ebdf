---
- name: Destroy
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Stop the scenario's hosts
      ansible.builtin.command:
        cmd: "{{ bed_command }} down {{ bed_name }}"
        chdir: "{{ bed_project }}"
      changed_when: true
