---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Install the pinned ai-jail
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
