from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._base.errors import Message

DOCUMENTATION = r"""
name: _unless_sealed
short_description: A group, unless its variables can't be read (private to the playbook collect)
version_added: 0.3.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Ansible ends the whole run at a play whose hosts have a vaulted file that it can't open. A schedule that is for the
    clusters may lack the workstations' password, so their plays get no hosts then. It may change in any release.
positional: groups, hostvars
options:
  _input: {description: The group's name., type: str, required: true}
  groups: {description: Ansible's variable of that name., type: dict, required: true}
  hostvars: {description: Ansible's variable of that name., type: dict, required: true}
"""

EXAMPLES = r"""
- name: Show the pattern for a play
  ansible.builtin.debug:
    msg: "{{ 'workstations' | agentcage.fleet._unless_sealed(groups, hostvars) }}"
"""

RETURN = r"""
_value:
  description: A pattern of hosts.
  type: str
"""


def unless_sealed(group: str, groups: Mapping[str, Sequence[str]], hostvars: Mapping[str, Any]) -> str:
    try:
        for host in groups.get(group, ()) if groups.get("clusters") else ():
            hostvars.get(host)
    except AnsibleError as error:
        what = f"the {group} are left out, as their variables can't be read ({error})"
        Display().warning(str(Message(what, "give the run their vault's password")))
        return f"{group},!{group}"
    return group


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_unless_sealed": unless_sealed}
