"""Loads another inventory beside the run's own, with the same extra variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

from ..module_utils._base.errors import CageError
from ..module_utils._base.hiding import Secrets
from ..module_utils._policy.fleet import Host
from ._inventory import Inventory


def hosts_in(sources: Sequence[str], loader: DataLoader, templar: Templar, secrets: Secrets) -> Iterator[Host]:
    if not sources:
        return
    manager = InventoryManager(loader, list(sources))
    if not manager.hosts:
        raise CageError("cage_base has no host, or is not an inventory that Ansible can read", "correct it")
    variables = VariableManager(loader, manager)
    own = {"hostvars": HostVars(manager, variables, loader), "groups": manager.get_groups_dict()}
    inventory = Inventory(own, templar, loader, variables.extra_vars)
    inventory.secrets = secrets
    yield from inventory.hosts()
