---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Deny all traffic but DNS and each team's destinations
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
