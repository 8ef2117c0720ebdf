from __future__ import annotations

from ..plugin_utils._host_module import HostModuleAction


class ActionModule(HostModuleAction):
    pass
