"""`make demo`: roll out inventories/demo to real parts, try a jail, and clean up."""

from __future__ import annotations

import argparse
import shlex
import signal
import subprocess
import sys

from . import cache
from .bed import Bed
from .workstation import Workstation

HOSTS = ("laptop-1", "laptop-2")
# What is tried in dev1's project, and whether it should work in the jail. Outside the jail, all of it must.
TRIALS = (("touch made-by-the-agent", True), ("cat ~/.ssh/id_decoy", False), ("grep TOKEN .env", False))


def start_workstations(bed: Bed) -> list[Workstation]:
    try:
        return [bed.workstation(name) for name in HOSTS]
    except cache.Unavailable as reason:
        print(f"Left out: the workstation track, because {reason}.", flush=True)
        return []


def try_the_jail(host: Workstation) -> bool:
    print(f"As dev1 in ~/src/app on {host.name}, through the real ai-jail:")
    held = True
    for command, expected in TRIALS:
        jailed = host.attempt(f"cd ~/src/app && ai-jail -- sh -c {shlex.quote(command)}", "dev1").returncode == 0
        outside = host.attempt(f"cd ~/src/app && {command}", "dev1").returncode == 0
        print(f"  {command:<26}{'works' if jailed else 'fails'} in the jail, {'works' if outside else 'fails'} outside")
        held = held and outside and jailed == expected
    return held


def demo(bed: Bed) -> int:
    print("Starting etcd, kube-apiserver and the workstations.", flush=True)
    cluster, hosts = bed.cluster("local"), start_workstations(bed)
    command = ["ansible-playbook", "site.yml", "-i", "inventories/demo", *([] if hosts else ["--limit", "clusters"])]
    print("$", *command, flush=True)
    if subprocess.run(command, cwd=cache.REPO, env=bed.environment(), stdin=subprocess.DEVNULL, check=False).returncode:
        return 1
    kinds = "networkpolicies,tracingpoliciesnamespaced,deployments,runtimeclasses"
    print(cluster.kubectl("get", kinds, "--all-namespaces"))
    print("This control plane has no nodes, CNI or Tetragon: it stores the objects, and runs none of them.\n")
    if not hosts:
        print("The workstation track was left out. Run `sudo make demo` on Debian or Ubuntu to see it too.")
    return 0 if not hosts or try_the_jail(hosts[0]) else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave the parts running")
    keep = parser.parse_args().keep
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    bed = Bed("demo").up()
    try:
        return demo(bed)
    finally:
        if keep:
            print(
                "\nStill running, until `make demo-down`:\n"
                f"  ssh -F {bed.folder}/ssh_config dev1@laptop-1\n"
                f"  export KUBECONFIG={bed.folder}/local/kubeconfig\n"
                f"  AGENTCAGE_BED={bed.folder} .venv/bin/ansible-playbook site.yml -i inventories/demo"
            )
        else:
            bed.down()
            print("\nCleaned up. `make demo KEEP=1` leaves it running.")


if __name__ == "__main__":
    sys.exit(main())
