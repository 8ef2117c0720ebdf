---
# yaml-language-server: $schema=../../../docs/schemas/policy.schema.json
# One team on one workstation.
cage_overrides_research:
  workstation:
    local_ports: [11434]
