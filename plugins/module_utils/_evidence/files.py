"""The lines of files that a log pipeline or a person saved: plain, gzip or UTF-16, with any line ends."""

from __future__ import annotations

import codecs
import contextlib
import glob
import gzip
import itertools
import os
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from .._base.errors import CageError
from . import documents, lines
from .reader import EventReader

_CHUNK = 2**18
_SPAN_CHUNK = 2**16  # with its lines it stays in the processor's cache until they are parsed
_HEAD = 2**16  # bytes that show how a file is laid out
_GZIP = b"\x1f\x8b"
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell saves
_BLANK_LINES = re.compile(rb"\n[ \t\n]+\n")

Span = tuple[int, int]


def expand(patterns: Sequence[str]) -> list[str]:
    paths = []
    for pattern in map(os.path.expanduser, patterns):
        matched = [pattern] if os.path.isfile(pattern) else glob.glob(pattern, recursive=True)
        found = sorted(filter(os.path.isfile, matched))
        if not found:
            raise CageError(f"no file matches {pattern}", "correct that path, or save Tetragon's events there")
        paths += found
    return list(dict.fromkeys(map(os.path.realpath, paths)))


@contextlib.contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise CageError(f"{path} can't be read ({error.strerror})", "let this user read it, or leave it out") from None


def unchanged_for(path: str) -> float:
    """The seconds since the file was last written."""
    with _opened(path) as file:
        return time.time() - os.fstat(file.fileno()).st_mtime


def _newlines(chunk: bytes) -> bytes:
    """Keeps the length, which cursors count. CRLF leaves a blank line, which is passed over."""
    return chunk.replace(b"\r", b"\n")


def _one_blank_line(chunk: bytes) -> bytes:
    """In the place of each run of them, and as long. A small archive can hold millions."""
    return _BLANK_LINES.sub(lambda run: b"\n" + b" " * (len(run[0]) - 2) + b"\n", chunk)


def _chunks(path: str, reader: EventReader) -> Iterator[bytes]:
    raw: Any
    with _opened(path) as raw:
        try:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            chunks = iter(lambda: stream.read1(_CHUNK), b"")
            if stream.peek(2).startswith(_WIDE):
                chunks = (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
            yield from map(_one_blank_line, map(_newlines, chunks))
        except (EOFError, gzip.BadGzipFile, zlib.error):
            reader.cut_short = True


def read(path: str, reader: EventReader) -> Iterator[lines.Line]:
    """Each line with its length in the stream."""
    chunks, head = _chunks(path, reader), b""
    while len(head) < _HEAD and (chunk := next(chunks, None)) is not None:
        head += chunk
    split = documents.split if documents.is_document(head[:_HEAD]) else lines.split
    return split(itertools.chain([head], chunks))


def spans(path: str, size: int) -> list[Span]:
    """Cuts a file between lines, into parts of about this size. Empty if it can only be read from its start."""
    with _opened(path) as file:
        head, total, edges = file.read(_HEAD), file.seek(0, os.SEEK_END), [0]
        if head.startswith((_GZIP, *_WIDE)) or documents.is_document(_newlines(head)):
            return []
        at = size
        while at < total:
            file.seek(at)
            length = _newlines(file.read(2**13)).find(b"\n") + 1
            if length:
                edges.append(at + length)
            at += length + size if length else 2**13
    return list(zip(edges, [*edges[1:], total]))


def read_span(path: str, span: Span) -> Iterator[lines.Line]:
    start, end = span
    with _opened(path) as file:
        file.seek(start)
        chunks = (file.read(min(_SPAN_CHUNK, end - at)) for at in range(start, end, _SPAN_CHUNK))
        yield from lines.split(map(_newlines, chunks))
