---
cage_team_payments:
  egress:
    - {host: packages.example.org, cidr: 192.0.2.10, reason: dependencies}
  workstation:
    agents: [claude, codex, opencode]
    commands: {allow: [make], deny: [kubectl delete]}
    projects:
      - {path: ~/src/app, command: [claude], mask: [.env]}
      - ~/src/web
  cluster:
    namespace: payments-agents
    stage: enforce
    workloads:
      - {name: reviewer, image: "registry.example.org/agent:1.4"}
