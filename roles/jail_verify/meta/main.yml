---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Try each control of a workstation with a canary
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
