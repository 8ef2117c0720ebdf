---
- name: Check mode writes nothing
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: See what has been written so far
      ansible.builtin.command:
        cmd: "{{ bed_command }} fingerprint {{ bed_name }}"
        chdir: "{{ bed_project }}"
      changed_when: false
      register: fingerprint

    - name: Note it, the first time
      ansible.builtin.copy:
        content: "{{ fingerprint.stdout }}"
        dest: "{{ bed_folder }}/fingerprint"
        force: false
        mode: "0600"

    - name: Find it unchanged
      ansible.builtin.assert:
        that: lookup('ansible.builtin.file', bed_folder ~ '/fingerprint') | from_json == fingerprint.stdout | from_json
        fail_msg: Check mode wrote something.
