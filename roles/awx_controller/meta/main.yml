---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Create the collection's project, templates, workflows and schedules in AWX
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
