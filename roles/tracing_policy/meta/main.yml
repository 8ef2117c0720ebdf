---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Apply each team's Tetragon policies
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
