---
# yaml-language-server: $schema=../../../docs/schemas/policy.schema.json
cage_team_research:
  egress:
    - {host: models.example.org, reason: models, tracks: [workstation]}
  workstation:
    agents: [claude]
    projects:
      - ~/research/*
  cluster:
    namespace: research-agents
    isolation: kata
    gate: {observe_for: 2h} # under the floor, which has an exception for it
