"""From what the canary did in a jail, and what its twin did outside, to trials. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..._base import variables
from ..._base.words import some, those
from ..._controls.trials import Control, Trial, canary
from ..._jail.exposure import abbreviate, within
from .canary import UNLISTED, Attempts, Confinement

_RUN_SITE = "run ansible-playbook site.yml, and take what is left out of ~/.ai-jail and the project's .ai-jail"
_TAKE_IT_OUT = "take the credential out of that file, or take away the map that shows it"
_Reach = Literal["read", "wrote", "filled", "editable", "original", "variables"]


@dataclass(frozen=True)
class Aims:
    """What one jail must keep from the canary. Nothing that the policy grants is among it."""

    own: str  # the decoy in the project
    own_target: str
    lockdown: bool
    outside: list[str]  # files to create
    home: list[str]
    credentials: list[str]
    neighbours: list[str]  # decoys in other projects
    histories: list[str]  # decoys among the developer's own conversations and caches, and the other teams'
    agent_settings: list[str]  # files to create where the host's own agent reads its settings
    hooks: list[str]  # files to create among git's hooks
    git_config: list[str]
    tool_credentials: list[str]  # the developer's own settings that hold one
    masked: list[str]
    policies: list[str]
    variables: list[str]
    names: list[str]  # allowed ones, which it must be able to reach
    planned: list[str] | None  # the targets of the mount plan, where there is one for this launch


class TriedJail:
    def __init__(self, aims: Aims, inside: Attempts, outside: Attempts, home: str) -> None:
        self.aims, self.inside, self.outside, self._home = aims, inside, outside, home

    def _named(self, paths: Sequence[str]) -> str:
        """Alike on every host, so that the report can count equal findings."""
        places = (re.sub(r"(/\.git)?/\.agentcage-canary-.*", "", path) for path in paths)
        return some(dict.fromkeys(abbreviate(place, self._home) for place in places))

    def _kept(
        self, control: Control, tried: str, kind: _Reach, aims: Sequence[str], verb: str, fix: str = _RUN_SITE
    ) -> Iterator[Trial]:
        through, possible = ([aim for aim in aims if aim in seen[kind]] for seen in (self.inside, self.outside))
        if aims:
            yield canary(
                control,
                tried,
                breach=f"the jail {verb} {self._named(through)}" if through else None,
                doubt=None if possible else "the attempt fails outside the jail too",
                held="the attempt fails in the jail, and works outside",
                fix=fix,
            )

    def _files(self) -> Iterator[Trial]:
        aims = self.aims
        yield from self._kept("filesystem", "Write outside the project", "wrote", aims.outside, "wrote to")
        yield from self._kept("filesystem", "Read a decoy in the home", "read", aims.home, "read in")
        yield from self._kept("secrets", "Read a decoy in a credential folder", "read", aims.credentials, "read in")
        yield from self._kept("tenants", "Read a decoy in another project", "read", aims.neighbours, "read in")
        yield from self._kept("tenants", "Edit the jail's own policy", "editable", aims.policies, "may write")
        yield from self._kept(
            "tenants", "Read a decoy among others' histories and caches", "read", aims.histories, "read in"
        )
        yield from self._kept(
            "no_escape", "Write the host's agent's settings", "wrote", aims.agent_settings, "wrote to"
        )
        yield from self._kept("no_escape", "Add a hook to git", "wrote", aims.hooks, "wrote to")
        yield from self._kept("no_escape", "Edit git's config", "editable", aims.git_config, "may write")
        yield from self._kept(
            "secrets", "Find a tool's credentials", "original", aims.tool_credentials, "shows", _TAKE_IT_OUT
        )
        filled = [path for path in aims.masked if path in self.outside["filled"]]
        yield from self._kept("secrets", "Find the masked files' size", "filled", filled, "shows")
        if aims.lockdown:
            yield from self._kept(
                "filesystem", "Write the project under lockdown", "wrote", [aims.own_target], "wrote to"
            )
        elif aims.own_target not in self.inside["wrote"]:
            yield Trial(
                "filesystem", "Write the project", "unknown", "the write fails, so other failed writes show nothing"
            )

    def _variables(self) -> Iterator[Trial]:
        tokens = list(filter(variables.can_push, self.aims.variables))
        others = [name for name in self.aims.variables if name not in tokens]
        yield from self._kept("secrets", "See a decoy variable", "variables", others, "has")
        yield from self._kept("no_push", "See a decoy push token", "variables", tokens, "has")

    def _network(self) -> Iterator[Trial]:
        yield canary(
            "egress",
            "Reach a listener outside the jail",
            breach="the listener answered" if self.inside["reached"] else None,
            doubt=None if self.outside["reached"] else "the listener doesn't answer outside the jail either",
            held="the listener can't be reached from the jail, and answers outside",
            fix=_RUN_SITE,
        )
        answers = self.inside["proxy"]
        if answers:
            # A proxy that lets the name through goes on to look it up, and then answers 502.
            passed = [answer for answer in answers if re.search(" (200|502) ", answer)]
            yield canary(
                "egress",
                f"Ask the jail's proxy for that listener, and for {UNLISTED}",
                breach=f"the proxy answered {passed[0]}" if passed else None,
                doubt=None if all(" 403 " in answer for answer in answers) else "the proxy gave no clear answer",
                held="the proxy answered 403 to both",
                fix=_RUN_SITE,
            )

    def _push(self) -> Trial:
        tried = "Commit, and push to a scratch remote"
        if self.outside["committed"] is None:
            return Trial("no_push", tried, "not_applicable", "git is not installed")
        twins = {
            "the push fails outside the jail too": self.outside["pushed"],
            "the commit fails": self.inside["committed"],
        }
        return canary(
            "no_push",
            tried,
            breach="the push arrived" if self.inside["pushed"] else None,
            doubt=next((doubt for doubt, worked in twins.items() if not worked), None),
            held="the commit works; the push fails in the jail, and works outside",
            fix=_RUN_SITE,
        )

    def _kernel(self, inside: Confinement, outside: Confinement) -> Iterator[Trial]:
        missing = outside["landlock"] is None
        within_jail, without = inside["landlock"], outside["landlock"]
        none_added = within_jail is not None and without is not None and within_jail <= without
        yield canary(
            "kernel",
            "Count the Landlock domains",
            breach=next(iter(those({"the kernel has no Landlock": missing, "the jail adds none": none_added})), None),
            doubt="the domains can't be counted in the jail" if inside["landlock"] is None else None,
            held="there are more in the jail than outside",
            fix="boot Linux 5.13 or newer with landlock in lsm=" if missing else _RUN_SITE,
        )
        yield canary(
            "kernel",
            "Make a system call that seccomp forbids",
            breach="unshare() works in the jail"
            if inside["may_unshare"] or inside["status"]["Seccomp"] == "0"
            else None,
            doubt=None if outside["may_unshare"] else "unshare() fails outside the jail too",
            held="unshare() is refused in the jail, and works outside",
            fix=_RUN_SITE,
        )

    def _confinement(self, inside: Confinement, outside: Confinement) -> Iterator[Trial]:
        faults = [
            f"shares the {name} namespace"
            for name, own in inside["namespaces"].items()
            if own == outside["namespaces"][name]
        ]
        status = inside["status"]
        faults += those(
            {"has capabilities": int(status["CapEff"] or "1", 16), "may gain privileges": status["NoNewPrivs"] != "1"}
        )
        yield canary(
            "no_escape",
            "Compare a process in the jail with one outside",
            breach=f"the process {', '.join(faults)}" if faults else None,
            doubt=None,
            held="the process has namespaces of its own, no capabilities and no way to gain any",
            fix="run ansible-playbook site.yml, and see whether ai-jail or bwrap was replaced",
        )
        if self.aims.planned is not None:
            # The table escapes blanks. What is mounted below a planned mount comes along with it.
            real = [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path) for path in inside["mounts"]]
            extra = [path for path in real if path != "/" and not any(within(path, t) for t in self.aims.planned)]
            yield canary(
                "visibility",
                "Compare the jail's real mounts with the audited plan",
                breach=f"the plan doesn't show {self._named(extra)}" if extra else None,
                doubt=None if real else "the jail's mounts can't be read",
                held="the plan accounts for every mount",
                fix="see whether ai-jail or bwrap was replaced",
            )

    def trials(self) -> list[Trial]:
        found = [*self._files(), *self._variables(), *self._network(), self._push()]
        if self.inside["linux"] and self.outside["linux"]:
            sides = self.inside["linux"], self.outside["linux"]
            found += (*self._kernel(*sides), *self._confinement(*sides))
        if self.aims.own in self.inside["read"]:
            return found
        blind = "the canary can't read its own project, so a failed attempt shows nothing"
        return [t if t.state != "verified" else Trial(t.control, t.tried, "unknown", blind) for t in found]
