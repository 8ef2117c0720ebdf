"""`review` of the workstations' names. Each host has 60 names that all use, and 5 of its own."""

import time
from collections.abc import Iterator

from ansible_collections.agentcage.fleet.plugins.module_utils._base.tally import Call, Tally
from ansible_collections.agentcage.fleet.plugins.module_utils._report import name_files

from tests.harness import write_inventory

from .measure import Cost, Row, growth, playbook


def _review(bed, count: int) -> Cost:
    hosts, output = {f"laptop-{number}": {} for number in range(count)}, bed.folder / f"output-{count}"
    for host in hosts:
        tally = Tally(through=time.time())
        for name in (*(f"n{number}" for number in range(60)), *(f"n{number}.{host}" for number in range(5))):
            for project in ("dev1:~/src/app", "dev1:~/src/web"):
                tally.add(Call(f"{name}.example.org", 443, "learned"), time.time(), project)
        name_files.save(name_files.HostNames("default", host, {"a": tally}), str(output), check_mode=False)
    team = {"egress": ["n1.example.org"], "workstation": {}}
    inventory = write_inventory(bed, hosts, cage_users="dev1", cage_team_a=team, cage_output=output)
    cost = playbook(bed, "review.yml", "-i", inventory)
    if f"{count:,} of {count:,} hosts heard from" not in cost.output.replace(str(count), f"{count:,}"):
        raise RuntimeError(cost.output[-4000:])
    return cost


def run(bed) -> Iterator[Row]:
    small, large = _review(bed, 200), _review(bed, 2000)
    yield growth("`review`, 200 to 2,000 hosts", large, small)
    peaks = (f"{cost.megabytes:.0f} MB" for cost in (large, small))
    yield Row("Its largest process", *peaks, "", "300 MB", large.megabytes < 300)
