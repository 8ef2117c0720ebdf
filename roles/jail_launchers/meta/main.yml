---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Make an agent's name start it in the jail
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
