---
argument_specs:
  main:
    short_description: Let a workstation converge itself with ansible-pull
    description:
      - Installs a systemd timer or a launchd job that converges and verifies the workstation from a git repository.
      - It leaves its result in C(pull_timer_result).
    author: The agentcage.fleet maintainers
    examples: |
      - name: Apply the role pull_timer
        hosts: workstations
        become: true
        gather_facts: false
        roles: [agentcage.fleet.pull_timer]
    options:
      pull_timer_url:
        description: The repository. If blank, the timer is removed. Follows C(cage_pull_url).
        type: str
      pull_timer_branch:
        description: A branch, tag or commit. Follows C(cage_pull_branch).
        type: str
      pull_timer_inventory:
        description: The inventory's path in the repository. Follows C(cage_pull_inventory).
        type: str
      pull_timer_every:
        description: The time between two runs. Follows C(cage_pull_every).
        type: str
      pull_timer_verify_commit:
        description: Run only a signed commit. Follows C(cage_pull_verify_commit).
        type: bool
      pull_timer_arguments:
        description: More arguments for ansible-pull.
        type: list
        default: []
      pull_timer_python:
        description: A Python 3.11 or newer on the workstation, with venv.
        type: str
        default: python3
      pull_timer_packages:
        description: The arguments of pip install.
        type: list
        default: [ansible-core>=2.19, tomlkit]
      pull_timer_defer_errors:
        description: Leave warnings and single errors to a later M(agentcage.fleet.run_summary).
        type: bool
