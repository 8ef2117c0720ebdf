"""A launch of an agent that ends at once, beside ai-jail alone under the same policy."""

import json
from collections.abc import Iterator

from tests.harness import write_inventory

from .measure import Row, playbook

TEAM = {"egress": ["packages.example.org"], "workstation": {"projects": [{"path": "~/src/app", "mask": [".env"]}]}}
# The sides take turns, and each counts its median.
TIMER = """
import json, statistics, subprocess, time

def once(command):
    started = time.perf_counter()
    subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started

# By its bare name ai-jail would find the launcher on the PATH, and start that in the jail.
alone = ["/usr/local/bin/ai-jail", "/usr/local/bin/claude"]
libraries = "glob, json, os, re, shlex, signal, socket, typing"
only_start = f"import {libraries}; os._exit(os.waitpid(os.posix_spawn('{alone[0]}', {alone}, os.environ), 0)[1])"
sides = (["/usr/local/lib/agentcage/bin/claude"], ["/usr/bin/python3", "-IBS", "-c", only_start], alone)
rounds = [[once(side) for side in sides] for _ in range(100)]
print(json.dumps([statistics.median(column) * 1000 for column in zip(*rounds)]))
"""


def run(bed) -> Iterator[Row]:
    host = bed.workstation("laptop")
    host.run("cp /bin/true /usr/local/bin/claude")
    playbook(bed, "workstations.yml", "-i", write_inventory(bed, {"laptop": {}}, cage_users="dev1", cage_team_a=TEAM))
    launch, least, peer = json.loads(host.run("cd src/app && python3 -", "dev1", TIMER))
    for work, ours in {"A launch": launch, "Python with the launcher's libraries only starts ai-jail": least}.items():
        ratio = ours / peer
        yield Row(work, f"{ours:.0f} ms", f"{peer:.0f} ms", f"{ratio:.1f}x the time", "2.5x at most", ratio <= 2.5)
