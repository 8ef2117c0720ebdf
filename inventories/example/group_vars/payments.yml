---
# yaml-language-server: $schema=../../../docs/schemas/policy.schema.json
cage_team_payments:
  egress:
    - {host: packages.example.org, ports: [443], reason: dependencies}
    - {cidr: 172.16.10.20, ports: [443], reason: internal registry, tracks: [cluster]}
    - {service: inference/vllm, tracks: [cluster]}
  workstation:
    agents: [claude, codex, opencode]
    commands: {allow: [make], ask: [terraform apply]}
    projects:
      - {path: ~/src/app, command: [claude], ro_maps: [/opt/datasets], mask: [.env]}
      - {path: ~/audit/vendor, lockdown: true}
  cluster:
    namespace: payments-agents
    selector: {app: ai-agent}
    # workloads:
    #   - {name: reviewer, image: "registry.example.org/agent:1.4", secret_env: {ANTHROPIC_API_KEY: llm/api-key}}
