from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..module_utils._policy.kinds import Place
from ..module_utils._policy.problems import PolicyError
from ..module_utils._policy.workstation import USERS
from ..plugin_utils._filter import plain_filter

DOCUMENTATION = r"""
name: user_names
short_description: The login names in a C(cage_users) list
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description: Takes both forms of an entry, a name and a mapping, and gives each name once.
options:
  _input:
    description: A value as C(cage_users) takes it.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: List the developers
  ansible.builtin.debug:
    msg: "{{ ['dev1', {'name': 'dev2', 'teams': ['payments']}] | agentcage.fleet.user_names }}"
"""

RETURN = r"""
_value:
  description: The names.
  type: list
  elements: str
"""


@plain_filter
def user_names(users: Any) -> list[str]:
    place = Place(None, "cage_users", [])
    found = USERS.read(users, place)
    if place.problems:
        raise PolicyError(place.problems)
    return list(dict.fromkeys(user.name for user in found))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"user_names": user_names}
