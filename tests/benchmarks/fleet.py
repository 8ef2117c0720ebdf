"""Validation and the report for thousands of workstations, beside release 0.2.0. No host is connected to."""

import json
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from tests.bed.cache import REPO
from tests.policies import valid
from tests.releases import FOLDER

from .measure import Row, best, in_cpu, playbook, released_playbook, speed

TEAMS = 20
_EXAMPLE = REPO / "inventories/example/group_vars"


def inventory_of(folder: Path, count: int) -> Path:
    """Each laptop has a developer of its own, a team like the example's, and a result that the release once wrote."""
    shared = yaml.safe_load((_EXAMPLE / "all.yml").read_text()) | {"cage_report_gather": False}
    team = yaml.safe_load((_EXAMPLE / "payments.yml").read_text())["cage_team_payments"]
    del team["cluster"], shared["cage_floor"]["exceptions"]
    result = json.loads((FOLDER / "0.2.0/output/results/laptop.workstation.default.json").read_text())
    record = next(iter(result["teams"].values()))
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("inventory/group_vars", "output/results"):
        (folder / name).mkdir(parents=True)
    groups: dict[str, dict] = {"workstations": {"hosts": {}}}
    for number in range(count):
        host, name, users = f"laptop-{number}", f"team{number % TEAMS}", {"cage_users": [f"dev{number}"]}
        groups["workstations"]["hosts"][host] = users
        groups.setdefault(name, {"hosts": {}})["hosts"][host] = None
        fresh = {"at": time.time(), "policy": valid(shared | users, **{name: team}).fingerprint(name, "workstation")}
        own = {**record, "look": record["look"] | fresh, "probe": record["probe"] | fresh}
        saved = folder / f"output/results/{host}.workstation.default.json"
        saved.write_text(json.dumps({**result, "host": host, "teams": {name: own}}))
    files = {f"group_vars/team{number}": {f"cage_team_team{number}": team} for number in range(TEAMS)}
    files |= {"hosts": groups, "group_vars/all": shared | {"cage_output": str(folder / "output")}}
    for name, content in files.items():
        (folder / f"inventory/{name}.yml").write_text(yaml.safe_dump(content))
    return folder / "inventory"


def run(bed) -> Iterator[Row]:
    for work, name, count in (("Validation", "plays/validate", 1000), ("`report`", "report", 2000)):
        words = (f"playbooks/{name}.yml", "-i", inventory_of(bed.folder / "fleet", count))
        ours, theirs = best(partial(playbook, bed, *words), partial(released_playbook, bed, *words), rounds=1)
        assert name != "report" or "0 failed, 0 unknown" in ours.output, ours.output
        yield speed(f"{work}, {count:,} hosts, in CPU time, against the release", in_cpu(ours), in_cpu(theirs), 3)
