---
argument_specs:
  main:
    short_description: Install bubblewrap and make user namespaces work
    description:
      - Installs the package, starts a sandbox as each developer, and makes the narrowest fix if none can start.
      - It leaves its result in C(bubblewrap_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role bubblewrap
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.bubblewrap]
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
