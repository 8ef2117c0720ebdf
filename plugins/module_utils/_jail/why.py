"""The command cage-why: what a project's jails were refused lately, and whether they can reach a name or a path."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator

from .._base import names
from .._base.times import moment
from .._base.words import counted
from .exposure import abbreviate, expand, within
from .launch import refusals
from .launch.plan import Plan
from .launch.site import NO_TEAM
from .projects import hidden_by
from .proxy import record
from .proxy.dialling import addresses_of
from .proxy.rules import NameRules

USAGE = "cage-why [NAME | URL | PATH]..."
_LATELY = 7  # days


class Why:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._jail, self._site = plan, plan.jail, plan.jail.site
        self._is_recorded = bool(self._jail.proxy_port) or plan.is_lockdown
        spec = self._site.spec
        self._rules = NameRules(spec if self._is_recorded else {**spec, "learn_until": "", "only_below": []})
        self._policy = "your teams' policies" if self._site.team == NO_TEAM else f"cage_team_{self._site.team}"

    def _ask_for(self, line: str) -> str:
        return f"If the work needs it, ask to {refusals.advice(self._site.team, [line])}"

    def _way_to_allow(self, name: str, *, is_private: bool) -> str:
        if not self._rules.can_be_listed(name):
            return "No team's policy can allow it: it is an address, or a name that the organisation forbids."
        return self._ask_for(refusals.line_for_name(name, is_private=is_private))

    def lately(self) -> Iterator[str]:
        if not self._is_recorded:
            yield "This jail has ai-jail's proxy, which records no names. Refusals are named when the jail ends."
            return
        project = abbreviate(self._site.root, self._jail.home)
        tally = record.read(record.path_of(self._jail.store.real, self._site.team))
        rows = tally.rows
        since = time.time() - _LATELY * 86400
        own = [(call, use) for call, use in rows.items() if project in use.places and use.last >= since]
        refused = [(call, use) for call, use in own if call.verdict in ("refused", "inward")]
        yield f"In the last {_LATELY} days the jails in {project} were refused{':' if refused else ' nothing.'}"
        for call, use in sorted(refused, key=lambda row: -row[1].last):
            is_private = call.verdict == "inward"
            why = "it leads to a private address" if is_private else "the policy didn't list it"
            yield f"- {call.name}:{call.port}, {counted(use.count, 'time')} in all, last at {moment(use.last)}: {why}."
            is_mended = self._rules.is_private(call.name) if is_private else self._rules.listing(call.name)
            advice = "The policy lists it now." if is_mended else self._way_to_allow(call.name, is_private=is_private)
            yield f"  {advice}"
        if tally.left_out or tally.gaps:
            yield "The record is full or was damaged, so some may be missing. Ask about a name with: cage-why NAME"
        if self._rules.is_learning(time.time()):
            yield f"Through {self._site.spec['learn_until']} any public name passes, and is recorded."

    def _of_local_port(self, port: int) -> str:
        if port in self._site.spec["local_ports"]:
            return f"yes, by workstation.local_ports of {self._policy}."
        return f"no, localhost is the jail's own. {self._ask_for(f'workstation: {{local_ports: [{port}]}}')}"

    def _of_name(self, name: str) -> str:
        verdict = self._rules.verdict(name, time.time())
        found = addresses_of(name)
        is_inward = bool(found) and not any(self._rules.may_lead_to(name, address) for address in found)
        if verdict == "refused" or (is_inward and not self._rules.is_private(name)):
            why = "it leads to a private address" if is_inward else "the policy doesn't list it"
            return f"no, {why}. {self._way_to_allow(name, is_private=is_inward)}"
        if is_inward:
            return "no, it leads to loopback or to the metadata service, which no setting opens."
        if verdict == "learned":
            until = self._site.spec["learn_until"]
            return f"yes, by learn_until, through {until}. {self._way_to_allow(name, is_private=False)}"
        setting = "workstation.private_hosts" if self._rules.is_private(name) else "egress, or an agent's own hosts,"
        return f"yes, by {names.domain_of(str(self._rules.listing(name)))} in {setting} of {self._policy}."

    def _shown_at(self, path: str) -> str | None:
        """By the narrowest of the jail's mounts that holds it."""
        mounts, grants = self._jail.mounts, self._site.grants
        writable = {self._site.root: self._site.root, **mounts.writable}
        target = max((top for top in (*writable, *mounts.read_only) if within(path, top)), key=len, default=None)
        if target is None:
            return "yes, to read: it is part of the system." if mounts.shows(path) else None
        if target == self._site.root:
            return f"yes, to read{'' if self._plan.is_lockdown else ' and write'}: it is in the project."
        if target in grants["rw_maps"]:
            return f"yes, to read and write, by the project's rw_maps in {self._policy}."
        if {**writable, **mounts.read_only}[target] != os.path.realpath(target):
            return "no, the jail has a copy of its own in that place, for its team alone or without credentials."
        by_policy = (
            f"by ro_maps in {self._policy}" if target in grants["ro_maps"] else "for git, an agent or a toolchain"
        )
        return f"yes, only to read, {by_policy}."

    def _of_path(self, path: str) -> str:
        jail, lists = self._jail, self._plan.own.restrictions(self._site.grants["mask"], reads_home=False)
        hidden = hidden_by([*lists["mask"], *lists.get("deny_paths", ())], jail.home, self._site.root)
        if any(within(path, top) for top in hidden):
            return f"no, it is hidden by a mask in {self._policy} or in an .ai-jail file."
        if shown := self._shown_at(path):
            return shown
        if refusal := jail.mounts.refusal(path):
            return f"no, and a map of it {refusal}."
        return f"no. {self._ask_for(f'workstation: {{ro_maps: [{abbreviate(path, jail.home)}]}}')}"

    def about(self, word: str) -> str:
        """Whether the jail can reach it, and which setting decides."""
        if word.startswith(("/", "~", ".")) or ("://" not in word and os.path.lexists(word)):
            return f"{word}: {self._of_path(os.path.realpath(expand(word, self._jail.home, self._site.here)))}"
        found = re.match(r"(?:\w+://)?(?:[^/]*@)?([^/:]*)(?::([0-9]+))?", word.lower())
        name, port = (found[1].removesuffix("."), int(found[2] or 80)) if found else ("", 0)
        if self._plan.is_lockdown:
            return f"{name}: no, lockdown keeps this jail offline."
        return f"{name}: {self._of_local_port(port) if name in ('localhost', '127.0.0.1') else self._of_name(name)}"
