from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  users:
    description: The developers, each a name or a mapping with C(name) and C(teams). If blank, C(cage_users).
    type: raw
requirements:
  - root and Python 3.9 or newer on the host
  - tomlkit on the controller
"""

    STATE = r"""
options:
  state:
    description: V(absent) takes away the teams in O(only), and gives back each file that no other team needs.
    type: str
    choices: [present, absent]
    default: present
"""

    BINARY = r"""
options:
  ai_jail_path:
    description: Where ai-jail is. If it isn't there, C(/usr/local/bin), C(/usr/bin) and Homebrew's folder are tried.
    type: str
    default: /usr/local/bin/ai-jail
"""
