"""tetragon_baseline against jq, on events resampled from recordings."""

import base64
import datetime
import json
import random
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tests.bed import cache, programs, recording

from .measure import Cost, Row, best, growth, less, speed, timed

EVENTS = 500_000
MEGABYTES = 150
JQ = ("jq=1.6",)
COUNT = """
    reduce (inputs.process_kprobe | select(.function_name == "tcp_connect")
            | "\\(.process.pod.namespace) \\(.args[0].sock_arg | "\\(.daddr) \\(.dport)")") as $key ({}; .[$key] += 1)
"""
_SHARED = cache.REPO.parent / "shared/data/tetragon/events"
_CHANGING = re.compile(r'"(exec_id|parent_exec_id|time|start_time|pid|tid|sport)":("[^"]*"|[0-9]+)')


def _templates() -> list[str]:
    """The recorded lines as format strings. An enforcing policy's are left out: write() makes its own twins."""
    files = [_SHARED / f"{name}.jsonl" for name in ("observe", "monitor", "enforce")]
    files = files if _SHARED.is_dir() else [recording.FOLDER / "observe.jsonl"]
    lines = [line for file in files for line in file.read_text().splitlines(True) if '"agent-enforce"' not in line]
    return [_CHANGING.sub(r'"\1":%(\1)s', line.replace("%", "%%")) for line in lines]


def write(path: Path, events: int) -> Counter[str]:
    """A fifth are tcp_connect, and a second policy posts one connect in ten again. Returns those repeats."""
    chance, templates, repeats = random.Random(8), _templates(), Counter[str]()
    connects = [line for line in templates if '"tcp_connect"' in line]
    others = [line for line in templates if '"tcp_connect"' not in line]
    now, again = datetime.datetime(2027, 1, 1), None
    with path.open("w") as file:
        for number in range(events):
            now += datetime.timedelta(seconds=chance.expovariate(20_000 if again else 50))
            stamp = f'"{now.isoformat(timespec="microseconds")}{chance.randrange(1000):03}Z"'
            if again:
                template, values = again
                file.write(line := template.replace("agent-observe", "agent-monitor") % {**values, "time": stamp})
                probe, again = json.loads(line)["process_kprobe"], None
                sock = probe["args"][0]["sock_arg"]
                repeats[f"{probe['process']['pod']['namespace']} {sock['daddr']} {sock['dport']}"] += 1
                continue
            pid = 1000 + number % 4_000_000
            own, parent = (base64.b64encode(f"node1:{10**12 + number * 7919}:{n}".encode()) for n in (pid, pid - 1))
            values = {"exec_id": f'"{own.decode()}"', "parent_exec_id": f'"{parent.decode()}"', "pid": pid, "tid": pid}
            values |= {"time": stamp, "start_time": stamp, "sport": chance.randrange(32768, 61000)}
            connecting = chance.random() < 0.185
            template = chance.choice(connects if connecting else others)
            file.write(template % values)
            again = (template, values) if connecting and chance.random() < 0.1 else None
    return repeats


def _module(bed, source: Path) -> Cost:
    play = {"hosts": "localhost", "gather_facts": False}
    task = {"agentcage.fleet.tetragon_baseline": {"src": [str(source)]}}
    playbook = bed.folder / "baseline.yml"
    playbook.write_text(json.dumps([{**play, "tasks": [task]}]))
    environment = bed.environment() | {"ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
    return timed(["ansible-playbook", "-v", playbook], env=environment)


def _check(ours: Cost, counted: Counter[str], times: int = 1) -> None:
    found = json.loads(re.search(r"^ok: \[localhost\] => (.*)", ours.output, re.MULTILINE)[1])
    expected = Counter[tuple[str, int]]()
    for key, count in counted.items():
        _, address, port = key.split(" ")
        expected[address.removeprefix("::ffff:"), int(port)] += count * times
    assert {(row["address"], row["port"]): row["count"] for row in found["destinations"]} == expected
    assert (found["skipped_lines"], found["overflow"]) == (0, {})


def _memory(work: str, cost: Cost) -> Row:
    return Row(work, f"{cost.megabytes:.0f} MB", "", "", f"under {MEGABYTES} MB", cost.megabytes < MEGABYTES)


def run(bed) -> Iterator[Row]:
    jq, folder, work = programs.conda("jq", JQ) / "bin/jq", bed.folder / "events", "tetragon_baseline"
    folder.mkdir()
    try:
        file, empty = folder / "0.jsonl", folder / "empty"
        repeats = write(file, EVENTS)
        empty.touch()
        ours, peer, start = best(
            lambda: _module(bed, file), lambda: timed([jq, "-n", COUNT, file]), lambda: _module(bed, empty)
        )
        counted = Counter(json.loads(peer.output)) - repeats
        _check(ours, counted)
        compared = f"{work}, {EVENTS:,} events, less a run with none, against {JQ[0]}"
        yield speed(compared, less(ours, start), peer, 8)
        yield _memory(f"{work}, largest process", ours)

        # Every link is read in full. They spare 10 GB of disk, and keep both sizes in the page cache.
        for number in range(1, 10):
            (folder / f"{number}.jsonl").hardlink_to(file)
        large = _module(bed, folder / "*.jsonl")
        _check(large, counted, times=10)
        yield growth(f"{work}, {10 * EVENTS:,} events", large, ours)
        yield _memory(f"{work}, {10 * EVENTS:,} events, largest process", large)
    finally:
        shutil.rmtree(folder)
