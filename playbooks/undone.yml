---
# Ends the promotion workflow after its rollback. AWX counts a failure that a later node handled as a success.
- name: Fail the workflow
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Say that the promotion was undone # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The promotion did not pass verify. Read this workflow's verify and rollback jobs.
      run_once: true
