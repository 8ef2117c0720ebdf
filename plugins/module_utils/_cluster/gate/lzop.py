"""Unpacks what BusyBox's lzop writes.

Events shrink to a twelfth, for less of a node's time than passing them through `exec` whole would take. gzip is eight
times slower, and would take that time from the sensor.
"""

from __future__ import annotations

import importlib.util
import struct
from collections.abc import Iterable, Iterator

from ..._base.errors import CageError

HAS_LIBRARY = importlib.util.find_spec("lzallright") is not None
COMMAND = "lzop -1 -F"  # without checksums, as the way is TLS
_HEADER = 38  # bytes, for a stream, which has no file name
_SIZES = struct.Struct(">II")  # before each block: its length, and its length as it is stored


def _block(stored: bytes, length: int) -> bytes:
    from lzallright import LZOCompressor, LZOError

    try:
        return stored if len(stored) == length else LZOCompressor.decompress(stored, length)
    except LZOError:
        raise CageError("what lzop sent is damaged", "run ansible-playbook collect.yml again") from None


def unpack(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A block that is cut short is left out, so the caller gets fewer bytes than it asked for."""
    waiting, start = b"", _HEADER
    for chunk in chunks:
        waiting += chunk
        while len(waiting) >= start + _SIZES.size:
            length, stored_length = _SIZES.unpack_from(waiting, start)
            end = start + _SIZES.size + stored_length
            if len(waiting) < end:
                break
            yield _block(waiting[end - stored_length : end], length)
            waiting, start = waiting[end:], 0
