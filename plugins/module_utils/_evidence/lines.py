"""From bytes to events, in bounded memory. No line is fatal."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._policy.problems import CageError

try:
    from . import shapes as shapes
except ImportError:
    shapes = None  # type: ignore[assignment]

LONGEST = 2**20  # bytes; an event has some 2,300
_CRI = re.compile(rb"[0-9]{4}-\S+ (?:stdout|stderr) ([FP])(?::\S*)? ")
_DOCKER = re.compile(rb'\{\s*"log":\s*"')
_COMPACT = re.compile(rb"\S{1,8} +(?:process|exit|syscall|connect|close|open|read|write) +\S")
_KINDS = ("process_kprobe", "process_exec", "process_exit", "rate_limit_info")


def split(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each line with its length in the stream. Only the last may lack its newline; one too long is cut."""
    rest, dropped = b"", 0
    for chunk in chunks:
        whole = io.BytesIO(chunk).readlines() or [b""]  # several times faster than bytes.split
        whole[0] = rest + whole[0]
        rest = b"" if whole[-1].endswith(b"\n") else whole.pop()
        for line in whole:
            length = dropped + len(line)
            yield line if length <= LONGEST else b"?\n", length
            dropped = 0
        if len(rest) > LONGEST:
            rest, dropped = b"", dropped + len(rest)
    if rest or dropped:
        yield b"?" if dropped else rest, dropped + len(rest)


def _parse(text: bytes) -> Any:
    if shapes:
        try:
            return shapes.to_dict(shapes.decode(text))
        except shapes.UNFIT:
            pass
    # Paths are the agent's to choose, and need not be UTF-8.
    readable = text.decode(errors="replace")
    try:
        return json.loads(readable)
    except json.JSONDecodeError:
        raise
    except ValueError:  # an integer with more digits than Python converts
        return json.loads(readable, parse_int=lambda digits: int(digits[:100]))


class Decoder:
    """Takes Tetragon's lines as they are, or wrapped by containerd, CRI-O or Docker, who split long ones."""

    def __init__(self) -> None:
        self.events = self.skipped = self._compact = 0
        self._start = b""

    @property
    def between_events(self) -> bool:
        return not self._start

    def follow(self, other: Decoder) -> None:
        """Goes on from where another stopped, which read the next part of the stream."""
        self.events += other.events
        self.skipped += other.skipped
        self._compact += other._compact
        self._start = other._start

    def _join(self, piece: bytes, *, last: bool) -> bytes | None:
        whole = (self._start + piece)[: LONGEST + 1]
        self._start = b"" if last else whole
        return whole if last else None

    def _unwrap(self, line: bytes) -> bytes | None:
        line = line.removeprefix(b"\xef\xbb\xbf")
        wrapped = _CRI.match(line)
        if wrapped:
            return self._join(line[wrapped.end() :].rstrip(b"\r\n"), last=wrapped[1] == b"F")
        if _DOCKER.match(line):
            piece = json.loads(line)["log"].encode()
            return self._join(piece, last=piece.endswith(b"\n"))
        return line

    def decode(self, line: bytes) -> dict[str, Any] | None:
        text: bytes | None = line
        try:
            text = self._unwrap(line)
            if text is None or not text.strip():
                return None
            event: dict[str, Any] = _parse(text)
            known = False
            for kind in _KINDS:
                if isinstance(event.get(kind), dict):
                    known = True
                else:
                    event.pop(kind, None)
            if known:
                self.events += 1
                return event
        except (AttributeError, RecursionError, ValueError):
            self._compact += bool(_COMPACT.match(text or b""))
        self.skipped += 1
        return None

    def check_format(self, source: str) -> None:
        if self._compact and not self.events:
            raise CageError(
                f"{source} is in tetra's compact format, which has no paths. "
                "Fix: save JSON, with tetra getevents -o json."
            )
