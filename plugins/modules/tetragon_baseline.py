#!/usr/bin/python
# Copyright (c) The agentcage.fleet maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tetragon_baseline
short_description: Summarise files of Tetragon events
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Streams files of exported JSON events, which may be gzipped or wrapped by a container runtime or a log pipeline,
    and counts what the pods did. Events may be one to a line, pretty-printed, or in an array.
  - A call counts once, however many policies or hooks posted it, and so does a process's start.
  - Command lines are not read. Whatever else is left out gets a warning.
notes:
  - Several times faster if the host's Python has msgspec, with the same results. A large plain file is read by up to
    four processes.
options:
  src:
    description: Files or patterns, on the host that the task runs on. C(**) stands for any depth of folders.
    type: list
    elements: path
    required: true
  namespace:
    description: The pods' namespace; all if left out.
    type: str
  selector:
    description: Labels that the pods must have.
    type: dict
    default: {}
extends_documentation_fragment:
  - agentcage.fleet.attributes.read_only
"""

EXAMPLES = r"""
- name: Count one team's destinations
  agentcage.fleet.tetragon_baseline:
    src: [/var/log/tetragon/*.log]
    namespace: agentes
    selector: {app: ai-agent}
"""

RETURN = r"""
destinations:
  description: Each with C(address), C(port), C(protocol) (V(tcp) or V(udp)) and C(count). Mapped is given as IPv4.
  returned: success
  type: list
  elements: dict
binaries:
  description: The programs that ran, each with C(path) and C(count).
  returned: success
  type: list
  elements: dict
paths:
  description: The files that were opened, each with C(path) and C(count).
  returned: success
  type: list
  elements: dict
skipped_lines:
  description: The lines that were torn, or no event.
  returned: success
  type: int
events_without_pod:
  description: The connects and opens that the collection's policies posted with no pod. They are in no list.
  returned: success
  type: int
  version_added: 0.3.0
unread_hooks:
  description: For each hook that this module doesn't read, how many events the pods had of it.
  returned: success
  type: dict
  version_added: 0.3.0
dropped_events:
  description: The events that the export's rate limit says it dropped.
  returned: success
  type: int
overflow:
  description: For each list that grew too long, the calls that it leaves out.
  returned: success
  type: dict
"""

import gc

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import CageError, Message
from ..module_utils._evidence.summary import summarise
from ..module_utils._policy.kinds import Invalid
from ..module_utils._policy.values import verbatim


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "src": {"type": "list", "elements": "path", "required": True},
            "namespace": {"type": "str"},
            "selector": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    gc.disable()  # nothing here makes a cycle, so the search for one is wasted
    try:
        selector = {name: verbatim(value) for name, value in module.params["selector"].items()}
        found = summarise(module.params["src"], module.params["namespace"], selector, module.warn)
    except Invalid as error:
        module.fail_json(msg=str(Message(f"selector: {error.what}", error.fix)))
    except CageError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **found)


if __name__ == "__main__":
    main()
