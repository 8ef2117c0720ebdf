"""The stream of a real BusyBox's lzop, cut in every way that an exec may deliver it."""

import random

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.gate import lzop

from tests.bed.recording import FOLDER

# Three blocks of events, as `busybox lzop -1 -F` packed them.
PLAIN = (FOLDER / "observe.jsonl").read_bytes() * 11
PACKED = (FOLDER / "observe-11-times.lzo").read_bytes()


@pytest.mark.parametrize("size", [1, 7, 4096, len(PACKED)])
def test_any_chunks_give_the_same_events(size):
    assert b"".join(lzop.unpack(PACKED[at : at + size] for at in range(0, len(PACKED), size))) == PLAIN


def test_a_stream_that_breaks_off_gives_only_whole_blocks():
    for length in random.Random(1).sample(range(len(PACKED) - 4), 50):
        unpacked = b"".join(lzop.unpack([PACKED[:length]]))
        assert PLAIN.startswith(unpacked)
        assert len(unpacked) in (0, 2**18, 2**19)


def test_damage_is_an_error():
    with pytest.raises(CageError, match="damaged"):
        list(lzop.unpack([PACKED[:50] + bytes(2000) + PACKED[2050:]]))
