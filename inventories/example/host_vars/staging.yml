---
# yaml-language-server: $schema=../../../docs/schemas/policy.schema.json
# One team on one cluster: staging moves towards enforce while production still observes.
cage_overrides_payments:
  egress:
    - {cidr: 172.16.20.0/24, ports: [5432], reason: test database}
  cluster:
    stage: enforce
