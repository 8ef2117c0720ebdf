---
cage_team_data:
  egress:
    - {host: data.example.org, ports: [80, 443]}
    - {namespace: inference, selector: {app: vllm}, ports: [8000], tracks: [cluster]}
  workstation:
    agents: [claude]
    projects: [~/src/etl]
  cluster:
    namespace: data-agents
    gateway: true
    workloads:
      - {name: loader, image: "test.example/box:1", command: [sleep, "86400"]}
