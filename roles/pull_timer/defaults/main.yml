---
pull_timer_url: "{{ cage_pull_url | default('', true) }}"
pull_timer_branch: "{{ cage_pull_branch | default('main', true) }}"
pull_timer_inventory: "{{ cage_pull_inventory | default('inventory', true) }}"
pull_timer_every: "{{ cage_pull_every | default('4h', true) }}"
pull_timer_verify_commit: "{{ cage_pull_verify_commit | default(false, true) }}"
pull_timer_arguments: []
pull_timer_python: python3
pull_timer_packages: [ansible-core>=2.19, tomlkit]
pull_timer_defer_errors: "{{ __cage_summarised | default(false) }}"
