"""`quarantine` beside an empty playbook and kubectl, and `plan` beside `render`, each with 500 teams."""

import contextlib
import json
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import quarantine
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.objects import Owner

from tests.bed import programs
from tests.bed.control_plane import BEST_CRDS

from .clusters import inventory_of
from .measure import Cost, Row, best, playbook, timed


@contextlib.contextmanager
def _watching(kubectl: list, namespace: str) -> Iterator[list[float]]:
    """The times at which the API server tells of a change to a NetworkPolicy."""
    command = [*kubectl, "get", "networkpolicies", "-n", namespace, "--watch", "-o", "name"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        watch.stdout.readline()
        times: list[float] = []
        threading.Thread(target=lambda: times.extend(time.monotonic() for _ in watch.stdout)).start()
        try:
            yield times
        finally:
            watch.terminate()


def run(bed) -> Iterator[Row]:
    cluster = bed.cluster("one", BEST_CRDS)
    kubectl = [programs.servers() / "kubectl", "--kubeconfig", cluster.kubeconfig]
    inventory, teams = inventory_of(bed, cluster, 500), iter(range(10))
    playbook(bed, "clusters.yml", "-i", inventory, "-e", f"cage_only={','.join(f't{n}' for n in range(10))}")
    (bed.folder / "empty.json").write_text(json.dumps([{"hosts": "clusters", "gather_facts": False, "tasks": []}]))

    def by_hand() -> Cost:
        number = next(teams)
        (policy,) = quarantine.closed_network(Owner("default", f"t{number}"), f"team-{number}", has_cilium=False)
        (bed.folder / "closed.json").write_text(json.dumps(policy))
        empty = playbook(bed, bed.folder / "empty.json", "-i", inventory)
        write = timed([*kubectl, "replace", "-f", bed.folder / "closed.json"])
        return replace(empty, wall=empty.wall + write.wall)

    def ours() -> Cost:
        number = next(teams)
        with _watching(kubectl, f"team-{number}") as changed_at:
            started = time.monotonic()
            cost = playbook(bed, "quarantine.yml", "-i", inventory, "-e", f"cage_only=t{number}")
        return replace(cost, wall=changed_at[0] - started)

    closed, peer = best(ours, by_hand)
    ratio, times = closed.wall / peer.wall, (f"{closed.wall:.2f} s", f"{peer.wall:.2f} s")
    yield Row(
        "`quarantine`, until the network is closed", *times, f"{ratio:.2f}x the time", "1.5x at most", ratio <= 1.5
    )

    base = shutil.copy(inventory, bed.folder / "base.json")
    inventory.write_text(inventory.read_text().replace("8000", "8001"))
    output = ("-i", inventory, "-e", f"cage_output={bed.folder}/output")
    plan, render = best(
        lambda: playbook(bed, "plan.yml", *output, "-e", f"cage_base={base}"),
        lambda: playbook(bed, "render.yml", *output),
    )
    ratio, times = plan.wall / render.wall, (f"{plan.wall:.1f} s", f"{render.wall:.1f} s")
    yield Row("`plan`, each of 500 teams changed", *times, f"{ratio:.2f}x the time", "2x at most", ratio <= 2)
