---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Write each developer's and project's ai-jail policy
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
