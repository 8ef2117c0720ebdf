"""Background processes that outlive the command that started them, tracked by pid files."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(
    what: str, ready: Callable[[], object], seconds: float = 90, log: Path | None = None, every: float = 0.05
) -> None:
    """Asks less often as the wait grows, up to once a second: a check that starts kubectl would keep a core busy."""
    began = time.monotonic()
    while not ready():
        waited = time.monotonic() - began
        if waited > seconds:
            raise TimeoutError(f"gave up waiting for {what}\n{log.read_text()[-3000:] if log else ''}")
        time.sleep(max(every, min(waited / 4, 1)))


def _born(pid: int) -> str | None:
    """When a live process started, which tells it from a later one with the same pid."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    state, threads, started = fields[0], fields[17], fields[19]
    # The first thread can be dead while another still holds the process's ports.
    return None if (state, threads) == ("Z", "1") else started


def spawn(folder: Path, name: str, command: Sequence[object], **options) -> subprocess.Popen:
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        )
    (folder / f"{name}.proc").write_text(f"{process.pid} {_born(process.pid)}")
    return process


def stop(record: Path) -> None:
    number, born = record.read_text().split()
    pid = int(number)
    if _born(pid) == born:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        wait_for(f"{record.stem} to end", lambda: _born(pid) != born)
    record.unlink()
