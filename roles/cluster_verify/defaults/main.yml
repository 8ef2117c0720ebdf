---
cluster_verify_teams: {}
cluster_verify_only: "{{ cage_only | default([]) }}"
cluster_verify_fleet: "{{ cage_fleet | default('default') }}"
cluster_verify_kubeconfig: "{{ cage_kubeconfig | default('') }}"
cluster_verify_context: "{{ cage_context | default('') }}"
cluster_verify_image: "{{ cage_canary_image | default('busybox:1.37.0', true) }}"
cluster_verify_pull_secrets: "{{ cage_canary_pull_secrets | default([], true) }}"
cluster_verify_start_timeout: 120
cluster_verify_canaries: true
cluster_verify_strict: "{{ cage_fail_on_unknown | default(false, true) }}"
cluster_verify_dest: "{{ cage_output | default('output', true) }}/results"
cluster_verify_stale_after: "{{ cage_stale_after | default('2d', true) }}"
cluster_verify_defer_errors: "{{ __cage_summarised | default(false) }}"
