---
requires_ansible: ">=2.19.0"
action_groups:
  cluster:
    - agent_namespace
    - agent_workload
    - cluster_preflight
    - cluster_quarantine
    - cluster_removal
    - cluster_verify
    - egress_gateway
    - network_policy
    - render_manifests
    - runtime_class
    - tetragon_collect
    - tetragon_review
    - tetragon_rollback
    - tracing_policy
