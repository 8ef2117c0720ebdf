---
galaxy_info:
  author: The agentcage.fleet maintainers
  description: Check ai-jail's real mount plan against the policy
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
