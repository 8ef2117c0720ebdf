"""Events from files that a log pipeline saved: plain, gzip, or wrapped by the container runtime."""

from __future__ import annotations

import codecs
import dataclasses
import glob
import gzip
import hashlib
import itertools
import os
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from .._manifests.objects import is_canary, matches
from .._policy.problems import CageError
from .._tetragon.rules import Rules
from .baseline import Baseline, destination_of
from .calls import Twins, call_in, time_of
from .lines import Decoder, split
from .record import Evidence
from .timeline import Gap, rate_limited

_SILENCE = 600  # seconds with no event from any pod that count as a gap in the pipeline


def expand(patterns: Sequence[str]) -> list[str]:
    paths = []
    for pattern in map(os.path.expanduser, patterns):
        found = [pattern] if os.path.isfile(pattern) else sorted(filter(os.path.isfile, glob.glob(pattern)))
        if not found:
            raise CageError(f"no file matches {pattern}. Fix: correct the path")
        paths += found
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def _chunks(path: str, decoder: Decoder) -> Iterator[bytes]:
    try:
        with open(path, "rb") as raw:
            stream: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            chunks = iter(lambda: stream.read1(2**18), b"")
            wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell saves
            yield from (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace")) if wide else chunks
    except (EOFError, gzip.BadGzipFile, zlib.error):
        decoder.skipped += 1  # an archive that is still being written, or was cut short
    except OSError as error:
        raise CageError(f"{path}: {error.strerror}") from None


def summarise(patterns: Sequence[str], namespace: str | None, selector: dict[str, str]) -> dict[str, Any]:
    """The baseline of some files, for the module tetragon_baseline."""
    baseline, twins, skipped, dropped = Baseline(scale=100), Twins(), 0, 0
    for path in expand(patterns):
        decoder = Decoder()
        for line, _ in split(_chunks(path, decoder)):
            event = decoder.decode(line)
            call = call_in(event, decoder)
            count = str(((event or {}).get("rate_limit_info") or {}).get("number_of_dropped_process_events"))
            dropped += int(count) if count.isdecimal() else 0
            if not call or namespace not in (None, call.namespace) or not matches(selector, call.labels):
                continue
            if not is_canary(call.pod, call.labels) and twins.is_new(call):
                baseline.add(call)
        decoder.check_format(path)
        skipped += decoder.skipped

    def rows(name: str) -> list[tuple[str, int]]:
        return sorted(((key, seen.count) for key, seen in baseline.tables[name].items()), key=lambda r: (-r[1], r[0]))

    destinations = [(destination_of(key), count) for key, count in rows("destinations")]
    return {
        "destinations": [
            {"address": str(network.network_address), "port": port, "protocol": protocol, "count": count}
            for (protocol, network, port), count in destinations
        ],
        "binaries": [{"path": path, "count": count} for path, count in rows("binaries")],
        "paths": [{"path": path, "count": count} for path, count in rows("paths")],
        "skipped_lines": skipped,
        "dropped_events": dropped,
        "overflow": {name: seen.count for name, seen in baseline.overflow.items()},
    }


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
            node = str(event.get("node_name", ""))[:253]
            self.evidence.gaps.append(rate_limited(time, node))
        if call and self.evidence.is_about(call):
            self.nodes.add(call.node)
            self.evidence.fold(dataclasses.replace(call, time=time), self.twins, self.rules)

    def read(self, path: str, cursors: dict[str, dict[str, Any]]) -> None:
        """A file is known by its first line, so it is the same one after it is renamed or compressed."""
        decoder, position = Decoder(), 0
        lines = split(_chunks(path, decoder))
        first = next(lines, None)
        if not first:
            return
        name = "file " + hashlib.sha256(first[0].strip()).hexdigest()[:16]
        cursor = cursors.setdefault(name, dict(self.evidence.cursors.get(name, {"offset": 0})))
        for line, length in itertools.chain([first], lines):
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
    for path in expand(patterns):
        collection.read(path, cursors)
    evidence.cursors, evidence.unread = cursors, []
    reached = max(since, evidence.through or since)
    for _, (first, last) in sorted(collection.minutes.items()):
        if first - reached > _SILENCE:
            evidence.gaps.append(Gap(reached, first, "", "the files have no event at all"))
        reached = max(reached, last)
        evidence.through = max(evidence.through or 0, last)
    return collection.nodes
