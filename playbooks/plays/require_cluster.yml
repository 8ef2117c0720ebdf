---
# For playbooks that must not seem to have worked when they reached no cluster.
- name: Require a cluster
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Require a cluster among the hosts # noqa: run-once[task]
      ansible.builtin.assert:
        that: groups.clusters | default([]) | intersect(ansible_play_hosts_all) | length > 0
        fail_msg: "No cluster is in this run, so nothing was done. Fix: check -i and --limit."
        quiet: true
      run_once: true
      when: not (__cage_optional | default(false) and groups.all)
