"""The playbook workstations over ssh, beside stock tasks that only write the projects' files."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.harness import write_inventory

from .measure import Row, best, growth, playbook, released_playbook, speed

USERS = ("dev1", "dev2", "dev3")
TEAM = {"egress": ["packages.example.org"], "workstation": {"projects": [{"path": "~/work/*", "mask": [".env"]}]}}


def _host(bed, name, projects):
    host = bed.workstation(name)
    host.run("useradd --create-home --shell /bin/bash dev3")
    for user in USERS:
        host.run(f"for n in $(seq {projects}); do git init -q work/p$n && echo A=b >work/p$n/.env; done", user)
    return name


def _ours(bed, names, *arguments, changes=False, run=playbook):
    inventory = write_inventory(bed, {name: {} for name in names}, cage_users=USERS, cage_team_a=TEAM)
    cost = run(bed, "workstations.yml", "-i", inventory, *arguments)
    assert (cost.output.count(" changed=0 ") == len(names)) != changes, cost.output
    return cost


def _peer(bed, name):
    (bed.folder / "policy.j2").write_text('allow_hosts = {{ cage_team_a.egress | to_json }}\nmask = [".env"]\n')
    folder, owned = "/home/{{ item.0 }}/work/p{{ item.1 }}", {"owner": "{{ item.0 }}", "mode": "0700"}
    loop = {"loop": [[user, number] for user in USERS for number in range(1, 11)]}
    tasks = [
        {"ansible.builtin.file": {"path": folder, "state": "directory", **owned}, **loop},
        {"ansible.builtin.template": {"src": "policy.j2", "dest": f"{folder}/.ai-jail", **owned}, **loop},
    ]
    (bed.folder / "loop.json").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "become": True, "tasks": tasks}])
    )
    return playbook(bed, bed.folder / "loop.json", "-i", write_inventory(bed, {name: {}}, cage_team_a=TEAM))


def one(bed) -> Iterator[Row]:
    small, large, peer = _host(bed, "small", 10), _host(bed, "large", 100), _host(bed, "peer", 10)
    _ours(bed, [small, large], changes=True), _peer(bed, peer)
    ours, theirs, tenfold = best(lambda: _ours(bed, [small]), lambda: _peer(bed, peer), lambda: _ours(bed, [large]))
    yield speed("`workstations`, 3 users x 10 projects, no change", ours, theirs, 5)
    yield growth("`workstations`, 100 projects each against 10", tenfold, ours)


def _busy_seconds() -> float:
    """Of the whole machine, as the hosts' processes are no children of Ansible's."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def against_the_release(bed) -> Iterator[Row]:
    def first_run(side, run):
        names = [_host(bed, f"{side}{number}", 2) for number in range(5)]
        before = _busy_seconds()
        return replace(_ours(bed, names, changes=True, run=run), wall=(_busy_seconds() - before) / len(names))

    sides = {"ours": playbook, "released": released_playbook}
    firsts = [first_run(side, run) for side, run in sides.items()]
    yield speed("`workstations`, first run, CPU time for each of 5 hosts, against the release", *firsts, 2)
    agains = []
    for side, run in sides.items():
        agains.append(partial(_ours, bed, [_host(bed, side, 10)], run=run))
        agains[-1](changes=True)
    yield speed("`workstations`, 3 users x 10 projects, no change, against the release", *best(*agains), 2)


def fifty(bed) -> Iterator[Row]:
    names = [_host(bed, f"w{number}", 2) for number in range(55)]
    sides = (names[5:], names[:5])
    for title, changes in (("first run", True), ("no change", False)):
        costs = (_ours(bed, side, "--forks=50", changes=changes) for side in sides)
        yield growth(f"`workstations`, 50 hosts at once against 5, {title}", *costs)
