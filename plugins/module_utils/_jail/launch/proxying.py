"""Gives a jail the launcher's own proxy, with the network otherwise off.

ai-jail forwards one port of the host's loopback into the jail. The server is loaded only once the jail connects.
"""

from __future__ import annotations

import _thread
import select
import socket
from collections import Counter
from typing import TYPE_CHECKING

from ..._base.errors import CageError, Message
from ..._base.words import some
from ..exposure import abbreviate, expand
from ..places import UPSTREAM_PROXY
from ..proxy import peer
from . import refusals
from .jail import Jail
from .site import NO_TEAM
from .store import get

if TYPE_CHECKING:
    from ..._base.tally import Call
    from ..proxy.upstream import Upstream

_MOST_WAITING = 2000  # different calls between two writes of the record
_MOST_TOLD = 10


def listen() -> socket.socket | None:
    """None where the kernel won't say whose a connection is."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    if peer.can_tell(listener):
        return listener
    listener.close()
    return None


def upstream_of(jail: Jail) -> Upstream:
    """A variable that can't be used is told of, and the jail then goes without a company's proxy."""
    from ..proxy import upstream

    path = expand(UPSTREAM_PROXY, jail.home)
    content = get(path)
    return upstream.from_text(content, path) if content else upstream.from_variables(jail.environment)


class LaunchProxy:
    def __init__(self, jail: Jail, listener: socket.socket) -> None:
        self._jail, self._listener, self._lock = jail, listener, _thread.allocate_lock()
        self._waiting: Counter[Call] = Counter()
        self._left_out = 0
        self._refused: dict[str, bool] = {}  # for each name, whether it was for its address
        self._faults: set[Message] = set()

    def _note(self, call: Call) -> None:
        with self._lock:
            if call in self._waiting or len(self._waiting) < _MOST_WAITING:
                self._waiting[call] += 1
            else:
                self._left_out += 1
            if call.verdict in ("refused", "inward") and len(self._refused) < _MOST_WAITING:
                self._refused[call.name] = call.verdict == "inward"

    def _upstream(self) -> Upstream:
        from ..proxy.upstream import Upstream

        try:
            return upstream_of(self._jail)
        except CageError as error:
            self._faults.add(Message(f"the jail went without a company's proxy, as {error.what}", error.fix))
            return Upstream()

    def _serve(self, process: int) -> None:
        site = self._jail.site
        who = "a jail that no team claims" if site.team == NO_TEAM else f"team {site.team}"
        with self._listener:  # so that a server that has failed leaves the jail offline, and not waiting
            select.select([self._listener], [], [])
            try:
                from ..proxy import record  # noqa: F401 (a later rollout may take the launcher's files away)
                from ..proxy.rules import NameRules
                from ..proxy.server import ProxyServer

                ProxyServer(who, NameRules(site.spec), self._upstream(), self._note).serve(self._listener, process)
            except (ImportError, OSError) as error:
                self._faults.add(Message(f"the jail was offline, as its proxy failed ({error})", "start it again"))

    def start(self, process: int) -> None:
        _thread.start_new_thread(self._serve, (process,))

    def write_record(self) -> None:
        with self._lock:
            calls, left_out = self._waiting, self._left_out
            self._waiting, self._left_out = Counter(), 0
        if calls:
            from ..proxy import record

            jail = self._jail
            path = record.path_of(jail.store.folder, jail.site.team)
            try:
                record.add(path, calls, abbreviate(jail.site.root, jail.home), left_out)
            except OSError as error:
                what = f"the names that this jail asked for were not recorded ({error.strerror})"
                self._faults.add(Message(what, f"see that you can write {path}"))

    def tell(self) -> list[Message]:
        """One line for all that was refused."""
        if not self._refused:
            return list(self._faults)
        from ..proxy.rules import NameRules

        site, told = self._jail.site, list(self._refused.items())[:_MOST_TOLD]
        listable = NameRules(site.spec).can_be_listed
        lines = [refusals.line_for_name(name, is_private=is_private) for name, is_private in told if listable(name)]
        fix = f"run cage-why; if the work needs that, {refusals.advice(site.team, lines)}" if lines else "run cage-why"
        return [*self._faults, Message(f"while the jail ran, it was refused {some(self._refused, _MOST_TOLD)}", fix)]
