"""From lines to the little that a summary counts. Nothing here depends on earlier events, so parts can run apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from sys import intern
from typing import Optional

from .._manifests.objects import CANARY_NAME
from .calls import Target
from .events import Event
from .lines import Line
from .reader import EventReader

Deed = tuple[str, str, Optional[Target]]  # an image, a binary, and what it reached; nothing, if it only started


@dataclass
class Batch:
    """A deed is named by its place in `deeds`, and a caller or a process by a hash: numbers travel faster."""

    deeds: list[Deed] = field(default_factory=list)
    counts: Counter[int] = field(default_factory=Counter)  # by deed, twins included
    posts: list[tuple[int, int, str, float]] = field(default_factory=list)  # a deed, its caller, source and time
    starts: dict[int, int] = field(default_factory=dict)  # each process's deed
    unread_hooks: Counter[str] = field(default_factory=Counter)
    dropped: int = 0
    without_pod: int = 0


@dataclass(frozen=True)
class Sieve:
    namespace: str | None
    selector: dict[str, str]

    def _wants(self, event: Event) -> bool:
        return self.namespace in (None, event.namespace) and event.is_selected_by(self.selector)

    def sift(self, lines: Iterable[Line], reader: EventReader) -> Batch:
        batch, choosy = Batch(), self.namespace is not None or self.selector
        deeds: dict[Deed, int] = {}
        counted: list[int] = []
        for event in filter(None, map(reader.read, map(itemgetter(0), lines))):
            if not event.namespace:
                batch.dropped += event.dropped
                batch.without_pod += event.kind == "without_pod"
                continue
            if (choosy or event.pod == CANARY_NAME) and not self._wants(event):
                continue
            deed = deeds.setdefault((event.image, event.binary, event.target), len(deeds))
            if event.target is not None:
                caller = hash((event.exec_id, event.thread, event.target))
                batch.posts.append((deed, caller, intern(f"{event.policy} {event.hook}"), event.time))
            elif event.kind == "unread_hook":
                batch.unread_hooks[event.hook] += 1
                continue
            elif event.kind != "start" or hash(event.exec_id) in batch.starts:
                continue
            elif event.exec_id:
                batch.starts[hash(event.exec_id)] = deed
            counted.append(deed)
        batch.deeds, batch.counts = list(deeds), Counter(counted)
        return batch
