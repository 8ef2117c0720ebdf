---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Give teams a gateway that decides by host name and holds their keys
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
