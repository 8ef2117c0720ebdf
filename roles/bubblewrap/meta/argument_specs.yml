---
argument_specs:
  main:
    short_description: Install bubblewrap and make user namespaces work
    options:
      bubblewrap_users:
        description: The developers. Follows C(cage_users).
        type: raw
      bubblewrap_state:
        description: V(absent) takes away what the role put there.
        type: str
        choices: [present, absent]
        default: present
      bubblewrap_max_namespaces:
        description: The value for a C(user.max_*_namespaces) limit that is 0.
        type: int
        default: 16384
      bubblewrap_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
