"""One jail while it is being planned. Planning writes nothing, so the audit can read a launch that never happens."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable

from ..._base import files
from ..._base.errors import Message
from ..._base.variables import name_of
from ..exposure import abbreviate, within
from ..projects import Projects
from ..toolchains import usual_place
from .mounts import Mounts
from .reach import AgentsReach
from .site import Site
from .store import UserStore, keep

# macOS has no mounts: a path is allowed or it isn't, and can't show something else.
HAS_MOUNTS = sys.platform == "linux"


class Jail:
    """`steps` run before the jail starts, and `chores` while it runs and at its end. `remarks` are said first."""

    def __init__(
        self,
        projects: Projects,
        site: Site,
        store: UserStore,
        environment: dict[str, str],
        own_maps: Iterable[str] = (),
    ) -> None:
        self.projects, self.site, self.store, self.environment = projects, site, store, environment
        self.home, self.record = projects.home, store.record(site.root)
        self.reach = AgentsReach(projects, store, [site.root, *site.grants["rw_maps"]])
        self.mounts = Mounts(projects, site.root, site.grants, own_maps, store.real, self.reach)
        self.search = self.reach.trusted(environment.get("PATH", ""))
        self.extra_path: list[str] = []
        self.variables: dict[str, str] = {}  # their values show on ai-jail's command line
        self.passed: list[str] = []  # by name
        self.steps: list[Callable[[], object]] = []
        self.chores: list[Callable[[], object]] = []
        self.remarks: list[Message] = []
        self.proxy_port: int | None = None  # of the launcher's own proxy, if the jail gets that
        self.leftovers: list[str] = []  # files for this launch alone

    @property
    def granted_variables(self) -> set[str]:
        return set(map(name_of, self.site.grants["from_team"]["env_pass"]))

    def place(self, path: str) -> str:
        return usual_place(path, self.home, self.environment)

    def remark(self, what: str, fix: str = "") -> None:
        self.remarks.append(Message(abbreviate(what, self.home), abbreviate(fix, self.home)))

    def in_team(self, target: str, profile: str = "home") -> str:
        """Where the team keeps its own version of a path."""
        below = target[len(self.home) :] if within(target, self.home) else f"/elsewhere{target}"
        return f"{self.store.of_team(self.site.team)}/{profile}{below}"

    def is_the_teams(self, path: str) -> bool:
        claimed = (top for top in self.projects.folders if self.projects.claimants(top) == {self.site.team})
        return any(within(path, top) for top in (self.site.root, *claimed))

    @property
    def writable_folders(self) -> list[str]:
        """The developer's own that the policy grants, as real paths."""
        return [self.site.root, *map(os.path.realpath, self.site.grants["rw_maps"])]

    def is_writable(self, real: str) -> bool:
        return any(within(real, folder) for folder in self.writable_folders)

    def lend_or_say(self, path: str, target: str | None = None) -> None:
        if not self.mounts.lend(path, target):
            self.remark(f"{path} is not in the jail, as it {self.mounts.refusal(path)}", "keep it outside the projects")

    def may_copy(self, path: str) -> bool:
        """For a file of the developer's own. A dotfile manager's link may lead into a project, and on from there."""
        real = os.path.realpath(path)
        return real == path or not (self.reach.steers(path) or within(real, self.store.real))

    def give_cache(self, target: str) -> None:
        source = self.in_team(target)
        if HAS_MOUNTS and self.mounts.add_writable(source, target):
            self.steps.append(lambda: files.make_folder(source, self.store.folder))

    def show_text(self, name: str, content: bytes, target: str) -> str:
        """Returns where the file is kept."""
        path = f"{self.store.of_project(self.site.root)}/{name}"
        self.steps.append(lambda: keep(path, content))
        self.mounts.cover(path, target if HAS_MOUNTS else path)
        return path
