---
namespace: agentcage
name: fleet
version: 0.3.0
readme: README.md
authors:
  - The agentcage.fleet maintainers
description: Cage AI coding agents on workstations and Kubernetes clusters, from one policy for each team.
license:
  - GPL-3.0-or-later
tags: [security, linux, infrastructure, kubernetes, sandbox]
dependencies: {}
# Galaxy requires a URL here; the collection has no public home yet.
repository: https://example.org/agentcage/fleet
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - changelogs/.plugin-cache.yaml
  - changelogs/config.yaml
  - changelogs/fragments
  - collections
  - inventories/demo
  - inventory # a user's own, as in the manual
  - molecule
  - pyproject.toml
  - requirements-dev.*
  - output
  - awx.yml
  - clusters.yml
  - collect.yml
  - execution-environment.yml
  - plan.yml
  - promote.yml
  - pull.yml
  - quarantine.yml
  - release.yml
  - remove.yml
  - render.yml
  - report.yml
  - review.yml
  - rollback.yml
  - site.yml
  - undone.yml
  - verify.yml
  - workstations.yml
  - tests
  - tools
