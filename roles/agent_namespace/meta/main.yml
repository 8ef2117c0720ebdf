---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Create each team's namespace and make its pod baseline binding
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
