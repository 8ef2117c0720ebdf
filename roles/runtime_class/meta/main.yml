---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Provide the RuntimeClass of teams that ask for Kata or gVisor
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
