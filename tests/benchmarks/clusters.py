"""The playbook clusters, beside kubernetes.core.k8s in a loop and beside kubectl."""

import itertools
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import yaml

from tests.bed import cache, processes
from tests.bed.control_plane import BEST_CRDS
from tests.harness import write_inventory

from .measure import Row, best, growth, in_cpu, playbook, speed, timed

PEER = "ansible==12.0.0"  # the only package that has kubernetes.core
_SAMPLE = 5  # of 50 teams; all would take the loop five minutes a round
_SKIP = "--skip-tags=tracing_policy"  # a node holds only 128
_numbers = itertools.count()


def inventory_of(bed, cluster, count):
    def team(number):
        egress = [{"cidr": f"192.0.2.{number % 250}", "ports": [443]}, {"namespace": "inference", "ports": [8000]}]
        workloads = [{"name": "agent", "image": "registry.example.org/agent:1", "replicas": 0}]
        return {"egress": egress, "cluster": {"namespace": f"team-{number}", "workloads": workloads}}

    teams = {f"cage_team_t{number}": team(number) for number in range(count)}
    return write_inventory(bed, clusters={"c": {"cage_kubeconfig": cluster.kubeconfig}}, **teams)


def _ours(bed, cluster, count, *arguments, changes):
    cost = playbook(bed, "clusters.yml", "-i", inventory_of(bed, cluster, count), *arguments)
    assert ("changed=0" not in cost.output) == changes, cost.output
    return cost


def _rendered(bed, cluster, count):
    folder = bed.folder / f"rendered-{count}"
    playbook(bed, "render.yml", "-i", inventory_of(bed, cluster, count), "-e", f"cage_output={folder}")
    return [
        item for path in sorted(folder.glob("c/*.yaml")) for item in yaml.load_all(path.read_text(), yaml.CSafeLoader)
    ]


def _loop(bed, cluster, objects):
    def install(target):
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "-t", target, PEER], check=True
        )

    task = {
        "kubernetes.core.k8s": {"kubeconfig": str(cluster.kubeconfig), "definition": "{{ item }}"},
        "loop": objects,
        "no_log": True,
    }
    (bed.folder / "loop.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    return playbook(bed, bed.folder / "loop.json", ANSIBLE_COLLECTIONS_PATH=str(cache.built("peer", PEER, install)))


def _fresh(bed):
    for record in bed.folder.glob("cluster-*/*.proc"):
        processes.stop(record)
    return bed.cluster(f"cluster-{next(_numbers)}", BEST_CRDS)


def fifty(bed) -> Iterator[Row]:
    cluster = _fresh(bed)
    sample, idle = _rendered(bed, cluster, _SAMPLE), _loop(bed, cluster, [])
    idle = _loop(bed, cluster, [])  # now that it is installed

    def scaled(cost):
        return replace(cost, wall=idle.wall + (cost.wall - idle.wall) * 50 / _SAMPLE)

    def both(run):
        server = _fresh(bed)
        return run(server, True), run(server, False)

    rounds = [
        (
            *both(lambda server, changes: _ours(bed, server, 50, changes=changes)),
            *map(scaled, both(lambda server, _: _loop(bed, server, sample))),
        )
        for _ in range(2)
    ]
    first, again, peer_first, peer_again = (
        min(column, key=lambda cost: cost.wall) for column in zip(*rounds, strict=True)
    )
    yield speed("`clusters`, 50 teams, first run", first, peer_first, 50)
    yield speed("`clusters`, 50 teams, no change", again, peer_again, 50)


def _tenfold(bed, teams):
    """Returns the larger cluster, and the rows."""
    firsts, agains = [], []
    for count in (teams, teams * 10):
        cluster = _fresh(bed)
        firsts.append(_ours(bed, cluster, count, _SKIP, changes=True))
        # After a large first run it keeps the server busy for many minutes, which is not the next run's cost.
        processes.stop(cluster.folder / "kube-controller-manager.proc")
        agains += best(partial(_ours, bed, cluster, count, _SKIP, changes=False), rounds=2)
    work = f"`clusters`, {teams * 10:,} teams against {teams}"
    own = list(map(in_cpu, firsts))
    parts = {"first run": firsts, "first run, Ansible's CPU time": own, "no change": agains}
    return cluster, [growth(f"{work}, {title}", large, small) for title, (small, large) in parts.items()]


def five_hundred(bed) -> Iterator[Row]:
    cluster, rows = _tenfold(bed, 50)
    objects = [item for item in _rendered(bed, cluster, 500) if item["kind"] != "TracingPolicyNamespaced"]
    (bed.folder / "objects.json").write_text("\n".join(map(json.dumps, objects)))
    apply = [*cluster.kubectl_command(), "apply", "--server-side", "-f", bed.folder / "objects.json"]
    timed(apply)  # the first one records itself as a manager of each object
    ours, kubectl = best(lambda: _ours(bed, cluster, 500, _SKIP, changes=False), lambda: timed(apply))
    yield speed("`clusters`, 500 teams, no change", ours, kubectl, 4)
    yield from rows
