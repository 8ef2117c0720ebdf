"""The mount plan of a launcher's own command, for the audit. Runs as the user, and leaves nothing behind."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence

from .._jail.agents import Agent
from .._jail.exposure import within
from .._jail.launch import running, site
from .._jail.launch.jail import HAS_MOUNTS
from .._jail.launch.plan import Order, Plan
from .._jail.launch.store import UserStore
from .._jail.mount_plan import MountPlan
from .._jail.projects import Projects

_ANY_PORT = 65535  # stands for that of the launcher's own proxy
Reader = Callable[[Sequence[str], Mapping[str, str], str], MountPlan]  # runs a dry run in a folder


def _with_stand_ins(command: list[str], scratch: str) -> Iterator[str]:
    """ai-jail leaves out a map whose source isn't there, and the copies that would cover the host's files are not."""
    for word in command:
        source, is_map, target = word.partition(":")
        yield f"{os.devnull}:{target}" if is_map and within(source, scratch) and not os.path.exists(source) else word


def dry_run(
    binary: str, projects: Projects, folder: str, agent: Agent | None, environment: dict[str, str], read: Reader
) -> tuple[MountPlan, list[str]]:
    """Returns the plan, and the places beyond the policy's grants that the launcher means to be writable."""
    with tempfile.TemporaryDirectory(prefix="agentcage-audit.") as scratch:
        store = UserStore(projects.home, os.path.realpath(scratch))
        plan = Plan(
            binary,
            projects,
            site.find(projects, folder, environment.get("AGENTCAGE_TEAM")),
            store,
            environment,
            Order(["/bin/sh"], agent),
            _ANY_PORT if HAS_MOUNTS else None,
        )
        with running.run_folder(plan):
            _, *words = plan.command(publish=False)
            writable = list(plan.jail.mounts.writable.values())
            for source in (source for source in writable if within(source, store.folder)):
                os.makedirs(source, exist_ok=True)
            command = [binary, "--dry-run", *_with_stand_ins(words, store.folder)]
            found = read(command, plan.environment(), folder)
        if plan.jail.proxy_port:  # through which the jail reaches what its team's policy lists
            found.ports = (found.ports or set()) - {_ANY_PORT}
            found.hosts = {*(found.hosts or ()), *plan.jail.site.spec["hosts"], *plan.jail.site.spec["private_hosts"]}
        return found, writable
