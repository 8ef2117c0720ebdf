---
argument_specs:
  main:
    short_description: Install the pinned ai-jail
    description:
      - Installs the pinned version from an archive, by cargo, brew or mise, once the new binary has been seen to run.
      - It leaves its result in C(ai_jail_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role ai_jail
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.ai_jail]
    options:
      ai_jail_version:
        description: The exact version, a 2.x from 2.14.0 on.
        type: str
        default: 2.14.0
      ai_jail_method:
        description: How to get it. V(archive) if a checksum or a file is given, else V(cargo).
        type: str
        choices: [archive, cargo, brew, mise]
      ai_jail_checksum:
        description: The archive's SHA-256, or one for each platform (V(linux-x86_64), V(macos-aarch64)). V(published) trusts the one beside the download.
        type: raw
        default: ""
      ai_jail_mirror:
        description: The URL under which C(v<version>/ai-jail-<platform>.tar.gz) lies.
        type: str
        default: https://github.com/akitaonrails/ai-jail/releases/download
      ai_jail_url:
        description: The archive's whole URL, for a mirror with another layout.
        type: str
        default: ""
      ai_jail_src:
        description: An archive or a binary on the controller, for hosts with no internet.
        type: str
        default: ""
      ai_jail_installer:
        description: The path of cargo, brew or mise, if it is not in a usual place.
        type: str
        default: ""
      ai_jail_path:
        description: Where to put it.
        type: str
        default: /usr/local/bin/ai-jail
      ai_jail_users:
        description: The developers. Follows C(cage_users).
        type: raw
      ai_jail_state:
        description: V(absent) takes away what the role put there.
        type: str
        choices: [present, absent]
        default: present
      ai_jail_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
