---
# Ends the quarantine of the teams in cage_only, and rolls their cage out again. With an error, a team stays closed.
- name: End the quarantine
  ansible.builtin.import_playbook: plays/quarantine.yml
  vars:
    __cage_quarantine: absent

- name: Restore the cage
  ansible.builtin.import_playbook: plays/clusters.yml
  vars:
    # In check mode the quarantine is still there, and the rollout would only say so.
    __cage_passed_over: "{{ ansible_check_mode or cluster_quarantine_result.teams | default([]) | length == 0 }}"

- name: Summary
  ansible.builtin.import_playbook: plays/summary.yml
