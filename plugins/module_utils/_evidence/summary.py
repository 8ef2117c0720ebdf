"""The baseline of some files, for the module tetragon_baseline."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from . import files
from .baseline import Baseline
from .calls import Call, Twins
from .lines import Decoder
from .sieve import Batch, Deed, Sieve
from .workers import spread

_PART = 2**22  # bytes for a worker at a time
_LINES = 1000  # at a time, from a file that can't be cut into parts
_MOST_PENDING = 5000


def _batches(path: str, sieve: Sieve, decoder: Decoder) -> Iterator[Batch]:
    def sift(span: files.Span) -> tuple[Batch, Decoder]:
        own = Decoder()
        return sieve.sift(files.read_span(path, span), own), own

    spans = files.spans(path, _PART)
    if not spans:
        lines = files.read(path, decoder)
        for first in lines:
            yield sieve.sift(itertools.chain([first], itertools.islice(lines, _LINES)), decoder)
    for (batch, own), span in zip(spread(sift, spans), spans):
        if decoder.between_events:
            decoder.follow(own)
            yield batch
        else:  # the runtime split a line, and the part begins with its rest
            yield sieve.sift(files.read_span(path, span), decoder)


def _settle(pending: Counter[Deed], baseline: Baseline) -> None:
    """In the order of first sight, which decides what overflows."""
    for (image, binary, posted, target), count in (+pending).items():
        where, path = (None, target) if isinstance(target, str) else (target, None)
        call = Call(0, "", {}, "", "", image, binary, "", hook="any" if posted else "", destination=where, path=path)
        baseline.add(call, times=count)
    pending.clear()


def summarise(patterns: Sequence[str], namespace: str | None, selector: dict[str, str]) -> dict[str, Any]:
    baseline, sieve, is_new, skipped, dropped = Baseline(scale=100), Sieve(namespace, selector), Twins().note, 0, 0
    pending = Counter[Deed]()
    for path in files.expand(patterns):
        decoder = Decoder()
        for batch in _batches(path, sieve, decoder):
            pending.update(batch.counts)
            posts = iter(batch.posts)
            for deed, thread, source, time in zip(posts, posts, posts, posts):
                if not is_new((thread, deed[3]), source, time):
                    pending[deed] -= 1
            dropped += batch.dropped
            if len(pending) > _MOST_PENDING:
                _settle(pending, baseline)
        decoder.check_format(path)
        skipped += decoder.skipped + (not decoder.between_events)
    _settle(pending, baseline)

    def rows(name: str) -> list[tuple[str, int]]:
        return sorted(((key, seen.count) for key, seen in baseline.tables[name].items()), key=lambda r: (-r[1], r[0]))

    destinations = [(key.split(" "), count) for key, count in rows("destinations")]
    return {
        "destinations": [
            {"address": address, "port": int(port), "protocol": protocol, "count": count}
            for (protocol, address, port), count in destinations
        ],
        "binaries": [{"path": path, "count": count} for path, count in rows("binaries")],
        "paths": [{"path": path, "count": count} for path, count in rows("paths")],
        "skipped_lines": skipped,
        "dropped_events": dropped,
        "overflow": {name: seen.count for name, seen in baseline.overflow.items()},
    }
