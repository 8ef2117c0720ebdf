---
cage_team_data:
  egress:
    - {host: pypi.org, tracks: [workstation]}
    - {namespace: inference, selector: {app: vllm}, ports: [8000], tracks: [cluster]}
  workstation:
    agents: [claude]
    projects: [~/src/etl]
  cluster:
    namespace: data-agents
