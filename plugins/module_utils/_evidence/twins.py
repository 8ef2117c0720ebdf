"""Several policies and hooks post for one call. A thread's calls are as many as its busiest source posted."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Generic, Optional, TypeVar

from .._manifests.objects import digest
from .calls import Target
from .events import Event

_WITHIN = 2.0  # seconds between the events of one call
_MOST_OPEN = 20000
_MOST_STORED = 3

Caller = tuple[Optional[str], Optional[int], Optional[Target]]  # a process, its thread, and what that reached
Key = TypeVar("Key", Caller, int)  # a caller, or its hash where nothing is stored
StoredPosts = tuple[str, float, dict[str, int]]  # a caller's digest, its last post, and the posts of each source


def _digest(caller: Caller) -> str:
    exec_id, thread, target = caller
    reached = [None, target] if isinstance(target, str) else [target, None]
    return digest([f"{exec_id}/{thread}", *reached])[:16]


class OpenCalls(Generic[Key]):
    """The latest posts of each caller, in two generations of which the older is dropped whole."""

    def __init__(self) -> None:
        self._open: dict[Key, tuple[float, dict[str, int]]] = {}
        self._older: dict[Key, tuple[float, dict[str, int]]] = {}

    def note(self, caller: Key, source: str, time: float) -> bool:
        """Whether this post is of another call than those before it."""
        if len(self._open) >= _MOST_OPEN:
            self._older, self._open = self._open, {}
        earlier = self._open.pop(caller, None) or self._older.pop(caller, None)
        if not earlier or abs(time - earlier[0]) >= _WITHIN:
            self._open[caller] = (time, {source: 1})
            return True
        counts = earlier[1]
        count = counts.get(source, 0) + 1
        is_new = not counts or count > max(counts.values())
        counts[source] = count
        self._open[caller] = (time, counts)
        return is_new


class Twins(OpenCalls[Caller]):
    """Goes on from what the last collection stored."""

    def __init__(self, stored: Iterable[StoredPosts] = ()) -> None:
        super().__init__()
        self._stored = {name: (time, counts) for name, time, counts in stored}
        self._stored_until = max((time + _WITHIN for time, _ in self._stored.values()), default=float("-inf"))

    def is_new(self, event: Event) -> bool:
        """Whether to count it. A process starts once, and a hook that names no destination or path never counts."""
        if event.target is None:
            return event.kind == "start"
        caller = (event.exec_id, event.thread, event.target)
        if event.time < self._stored_until and caller not in self._open and caller not in self._older:
            self._resume(caller, event.time)
        return self.note(caller, f"{event.policy} {event.hook}", event.time)

    def _resume(self, caller: Caller, time: float) -> None:
        about_then = any(abs(time - then) < _WITHIN for then, _ in self._stored.values())
        if about_then and (posts := self._stored.pop(_digest(caller), None)):
            self._open[caller] = posts

    def tail(self) -> list[StoredPosts]:
        """What the next collection needs, in case this one ended between a call's events."""
        newest_first = itertools.chain(reversed(self._open.items()), reversed(self._older.items()))
        last = {_digest(caller): posts for caller, posts in [*itertools.islice(newest_first, _MOST_STORED)][::-1]}
        older = [(name, posts) for name, posts in self._stored.items() if name not in last]
        return [(name, time, counts) for name, (time, counts) in [*older, *last.items()][-_MOST_STORED:]]
