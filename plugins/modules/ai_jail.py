#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ai_jail
short_description: Put a checked ai-jail binary in place
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Replaces the binary at O(path) if its version isn't O(version), once the new one has been seen to run. The role of
    the same name fetches or builds it first.
  - Reports each user for whom typing C(ai-jail) would run another version.
options:
  version:
    description: The exact version. Needed unless O(state=absent).
    type: str
  path:
    description: Where the binary belongs.
    type: path
    default: /usr/local/bin/ai-jail
  src:
    description: A release archive or a binary, on the host.
    type: path
  checksum:
    description: The SHA-256 of O(src).
    type: str
  users:
    description: The users whose login shells are asked which ai-jail they would run.
    type: list
    elements: str
    default: []
  state:
    description: V(absent) undoes what this module did, and nothing else.
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment:
  - agentcage.fleet.policy.notes
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Install from an archive that is on the host
  agentcage.fleet.ai_jail:
    version: 2.14.0
    src: /srv/ai-jail-linux-x86_64.tar.gz
    checksum: "{{ archive_sha256 }}"
  become: true
"""

RETURN = r"""
notes:
  description: What a person should know, each with C(level) (V(info), V(warning) or V(error)), C(message) and C(team).
  returned: always
  type: list
  elements: dict
platform:
  description: The host's platform, as the release archives name it.
  returned: success
  type: str
  sample: linux-x86_64
"""

from functools import partial
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_host_task
from ..module_utils._workstation_host import archive, install
from ..module_utils._workstation_host.task import HostTask


def work(task: HostTask, params: dict[str, Any]) -> dict[str, Any]:
    if params["state"] == "absent":
        install.remove(task)
    else:
        source = partial(archive.read, params["src"], params["checksum"]) if params["src"] else None
        install.ensure(task, params["path"], params["version"], params["users"], source)
    return {"platform": archive.platform_name()}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "str"},
            "path": {"type": "path", "default": "/usr/local/bin/ai-jail"},
            "src": {"type": "path"},
            "checksum": {"type": "str"},
            "users": {"type": "list", "elements": "str", "default": []},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "defer_errors": {"type": "bool", "default": False},
        },
        required_if=[("state", "present", ["version"])],
        supports_check_mode=True,
    )
    run_host_task(module, "ai_jail", work)


if __name__ == "__main__":
    main()
