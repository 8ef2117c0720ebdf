---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Deploy each team's agents as hardened workloads
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
