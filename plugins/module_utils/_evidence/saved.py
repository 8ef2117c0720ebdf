"""Collects a team's evidence from files that a log pipeline saved."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Sequence
from typing import Any

from .._tetragon.rules import Rules
from . import files
from .calls import Twins, call_in, time_of
from .lines import Decoder
from .record import Evidence
from .timeline import Gap, rate_limited

_EVENT = re.compile(rb"process_|rate_limit_info")
_SILENCE = 600  # seconds with no event from any pod that count as a gap in the pipeline


def _names(path: str) -> list[str]:
    """A file is known by its first event, so it is the same one after it is renamed or compressed.

    Its first line comes second, since a stored cursor may be named after that.
    """
    lines = (line for line, _ in files.read(path, Decoder()))
    first = next(lines, None)
    if first is None:
        return []
    event = next((line for line in itertools.chain([first], lines) if _EVENT.search(line)), first)
    return ["file " + hashlib.sha256(line.strip()).hexdigest()[:16] for line in (event, first)]


class _Collection:
    def __init__(self, evidence: Evidence, rules: Rules | None, now: float) -> None:
        self.evidence, self.rules, self.now = evidence, rules, now
        self.twins, self.nodes = Twins(), set[str]()
        self.minutes: dict[int, tuple[float, float]] = {}  # the first and last event of each

    def _note(self, event: dict[str, Any], decoder: Decoder) -> None:
        time, call = time_of(event), call_in(event, decoder)
        if time is None:
            return
        time = min(time, self.now)  # a wrong clock must not add watched time
        first, last = self.minutes.get(int(time // 60), (time, time))
        self.minutes[int(time // 60)] = (min(first, time), max(last, time))
        if "rate_limit_info" in event:
            node = str(event.get("node_name", ""))[:253].encode(errors="replace").decode()
            self.evidence.gaps.append(rate_limited(time, node))
        if call and self.evidence.is_about(call):
            self.nodes.add(call.node)
            call.time = time
            self.evidence.fold(call, self.twins, self.rules)

    def read(self, path: str, cursors: dict[str, dict[str, Any]]) -> None:
        decoder, position, names, stored = Decoder(), 0, _names(path), self.evidence.cursors
        if not names:
            return
        cursor = cursors.setdefault(names[0], dict(stored.get(names[0]) or stored.get(names[1]) or {"offset": 0}))
        for line, length in files.read(path, decoder):
            position += length
            if position <= cursor["offset"] + 2 and cursor["offset"]:  # the line's end may have been written since
                continue
            event = decoder.decode(line)
            if event:
                self._note(event, decoder)
            elif not line.endswith(b"\n"):
                decoder.skipped = max(0, decoder.skipped - 1)  # still being written
                break
            if decoder.between_events:
                cursor["offset"] = position
        decoder.check_format(path)
        self.evidence.skipped_lines += decoder.skipped


def collect(evidence: Evidence, patterns: Sequence[str], rules: Rules | None, since: float, now: float) -> set[str]:
    """Returns the nodes that the team's new events name. Only the rate limit and long silences show as gaps."""
    collection = _Collection(evidence, rules, now)
    cursors: dict[str, dict[str, Any]] = {}
    for path in files.expand(patterns):
        collection.read(path, cursors)
    evidence.cursors, evidence.unread = cursors, []
    reached = max(since, evidence.through or since)
    for _, (first, last) in sorted(collection.minutes.items()):
        if first - reached > _SILENCE:
            evidence.gaps.append(Gap(reached, first, "", "the files have no event at all"))
        reached = max(reached, last)
        evidence.through = max(evidence.through or 0, last)
    return collection.nodes
