---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Write the fleet's report as HTML, JSON and JUnit
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
