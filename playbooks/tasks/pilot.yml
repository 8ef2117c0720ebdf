---
- name: Look at the pilot batch # noqa: run-once[task]
  agentcage.fleet.run_summary:
    hosts: "{{ ansible_play_hosts_all | difference(ansible_play_batch) }}"
    show: false
  run_once: true
  register: __cage_pilot

- name: Hold the other hosts unless the pilot succeeded
  ansible.builtin.set_fact:
    __cage_stopped:
      held: true
      msg: not changed, because the pilot batch failed or could not be reached
  vars:
    __cage_states: "{{ __cage_pilot.states.values() | list }}"
  when: >-
    'failed' in __cage_states
    or ('unreachable' in __cage_states and __cage_states | intersect(['ok', 'changed']) | length == 0)
