---
- name: Set or clear the timer
  agentcage.fleet.pull_timer:
    host: "{{ inventory_hostname }}"
    url: "{{ pull_timer_url }}"
    branch: "{{ pull_timer_branch }}"
    inventory: "{{ pull_timer_inventory }}"
    every: "{{ pull_timer_every }}"
    verify_commit: "{{ pull_timer_verify_commit }}"
    arguments: "{{ pull_timer_arguments }}"
    python: "{{ pull_timer_python }}"
    packages: "{{ pull_timer_packages }}"
    defer_errors: "{{ pull_timer_defer_errors }}"
  register: pull_timer_result
