#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ai_jail_install
short_description: Fetch ai-jail for the role of that name
version_added: 0.4.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Downloads or builds the binary, and then does what M(agentcage.fleet.ai_jail) does. It is private to the role, and
    may change in any release.
options:
  version:
    description: The exact version.
    type: str
    required: true
  path:
    description: Where the binary belongs.
    type: path
    default: /usr/local/bin/ai-jail
  method:
    description: How to get it.
    type: str
    choices: [archive, cargo, brew, mise]
    required: true
  checksum:
    description: The archive's SHA-256, one for each platform, or V(published).
    type: raw
    default: ""
  mirror:
    description: The URL under which C(v<version>/ai-jail-<platform>.tar.gz) lies.
    type: str
  url:
    description: The archive's whole URL.
    type: str
  src:
    description: An archive or a binary on the controller.
    type: str
    default: ""
  installer:
    description: The path of cargo, brew or mise, if it is not in a usual place.
    type: str
    default: ""
  users:
    description: The users whose login shells are asked which ai-jail they would run.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - agentcage.fleet.policy.notes
  - agentcage.fleet.attributes
"""

EXAMPLES = r"""
- name: Build it on the host
  agentcage.fleet.ai_jail_install:
    version: 2.14.0
    method: cargo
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

from http.client import HTTPException, InvalidURL
from typing import Any

from ansible.module_utils import urls
from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import CageError
from ..module_utils._module import run_host_task
from ..module_utils._workstation_host import archive, install, installers
from ..module_utils._workstation_host.task import HostTask


def download(url: str) -> bytes:
    try:
        content: bytes = urls.open_url(url, timeout=60, http_agent="ansible-httpget").read()
    except (InvalidURL, ValueError):  # its text may quote the password
        raise OSError("the URL is not valid; a password's special characters must be percent-encoded") from None
    except (HTTPException, urls.ConnectionError) as error:
        raise OSError(error) from None
    return content


def fetch(params: dict[str, Any]) -> bytes:
    if params["method"] != "archive":
        return installers.fetch(params["method"], params["version"], params["installer"])
    system = archive.platform_name()
    checksum = archive.checksum_for(system, params["checksum"])
    if params["src"]:
        return archive.read(params["src"], checksum)
    url = archive.url_for(system, params["version"], params["mirror"] or "", params["url"] or "")
    return archive.fetch(url, checksum, download)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "str", "required": True},
            "path": {"type": "path", "default": "/usr/local/bin/ai-jail"},
            "method": {"type": "str", "choices": ["archive", "cargo", "brew", "mise"], "required": True},
            "checksum": {"type": "raw", "default": ""},
            "mirror": {"type": "str", "no_log": True},
            "url": {"type": "str", "no_log": True},
            "src": {"type": "str", "default": ""},
            "installer": {"type": "str", "default": ""},
            "users": {"type": "list", "elements": "str", "default": []},
            "defer_errors": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    path, version = module.params["path"], module.params["version"]
    try:  # before the ledger is locked, as a build takes minutes
        binary = None if module.check_mode or install.is_in_place(path, version) else fetch(module.params)
    except (CageError, OSError) as error:
        module.fail_json(msg=str(error))

    def work(task: HostTask, params: dict[str, Any]) -> dict[str, Any]:
        install.ensure(task, path, version, params["users"], (lambda: binary) if binary is not None else None)
        return {"platform": archive.platform_name()}

    run_host_task(module, "ai_jail", work)


if __name__ == "__main__":
    main()
