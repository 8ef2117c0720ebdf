---
# yaml-language-server: $schema=../../../docs/schemas/policy.schema.json
# What every team starts from. Mappings merge, lists add up, and single values are replaced.
cage_defaults:
  egress:
    - {host: npm.example.org, reason: our mirror of Node's packages, tracks: [workstation]}
    - {host: python.example.org, reason: our mirror of Python's packages, tracks: [workstation]}
  workstation:
    commands:
      deny: [kubectl delete]

# What no team may go below, unless an exception here says why and until when.
cage_floor:
  min_observe_for: 8h
  forbid_grants: [token, rw_maps]
  forbid_destinations: [pastebin.com]
  forbid_waivers: [replay]
  exceptions:
    - {team: research, rule: observe_for, reason: its agents run for minutes at a time, until: "2029-12-31"}
