"""Times whole commands. Wall times vary with the machine's load, so a figure is always a ratio within one run."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from tests.bed.cache import REPO
from tests.releases import first_release


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float  # the peak of the largest process
    output: str


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def timed(command, **options) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{text[-4000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, text)


def playbook(bed, *arguments, **environment) -> Cost:
    return timed(["ansible-playbook", *arguments], cwd=REPO, env=bed.environment() | environment)


def released_playbook(bed, *arguments) -> Cost:
    checkout = first_release()
    environment = bed.environment() | {"ANSIBLE_CONFIG": str(checkout / "ansible.cfg")}
    return timed(["ansible-playbook", *arguments], cwd=checkout, env=environment)


def in_cpu(cost: Cost) -> Cost:
    return replace(cost, wall=cost.cpu)


def best(*sides: Callable[[], Cost], rounds: int = 3) -> list[Cost]:
    """Each side's fastest round. The sides take turns, so that a busy moment hits them alike."""
    costs = [[side() for side in sides] for _ in range(rounds)]
    return [min(column, key=lambda cost: cost.wall) for column in zip(*costs, strict=True)]


def speed(work: str, ours: Cost, peer: Cost, times: float) -> Row:
    ratio = peer.wall / ours.wall
    target = "no slower" if times == 1 else f"{times:g}x faster"
    return Row(work, f"{ours.wall:.1f} s", f"{peer.wall:.1f} s", f"{ratio:.1f}x faster", target, ratio >= times)


def less(whole: Cost, start_up: Cost) -> Cost:
    return replace(whole, wall=whole.wall - start_up.wall, cpu=whole.cpu - start_up.cpu)


def growth(work: str, large: Cost, small: Cost) -> Row:
    """For ten times the size. The peer is our own time at the first size."""
    ratio = large.wall / small.wall
    return Row(work, f"{large.wall:.1f} s", f"{small.wall:.1f} s", f"{ratio:.1f}x the time", "10x at most", ratio <= 10)
