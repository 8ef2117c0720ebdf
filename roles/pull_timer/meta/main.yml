---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Let a workstation converge itself with ansible-pull
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
