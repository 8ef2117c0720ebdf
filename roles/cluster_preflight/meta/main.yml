---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Check that a cluster is ready, changing nothing
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
