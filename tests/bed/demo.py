"""`make demo`: roll out inventories/demo to real parts, walk a team through the gate, verify, report and clean up."""

from __future__ import annotations

import argparse
import re
import shlex
import shutil
import signal
import subprocess
import sys

from . import cache, container_images, internet, node, recording, system
from .bed import Bed
from .control_plane import ControlPlane
from .parts import FOR_MACHINES, prepare
from .workstation import Workstation

REPORT = cache.REPO / "output/demo/report.html"
HOSTS = ("laptop-1", "laptop-2")
# What is tried in dev1's project, and whether it should work in the jail. Outside the jail, all of it must.
TRIALS = (("touch made-by-the-agent", True), ("cat ~/.ssh/id_decoy", False), ("grep TOKEN .env", False))
# The same for a pod of team data: a listed name, an unlisted one, and the listed one without the gateway.
FETCHES = (
    ("wget -qO- http://data.example.org/ok", True),
    ("wget -qO- http://other.example.net/ok", False),
    (f"timeout 3 wget -qO- -Y off http://{internet.PUBLIC}/ok || ! echo no connection", False),
)


def start(bed: Bed) -> tuple[ControlPlane, list[Workstation]]:
    try:
        system.require_root_tools()
        prepare(FOR_MACHINES)
        hosts = [bed.workstation(name) for name in HOSTS]
        cluster = bed.cluster_with_nodes("local")
        node.load_image(cluster, container_images.envoy())
        internet.start(hosts[0])
        internet.connect(hosts[0], cluster.nodes.pid)
        return cluster, hosts
    except cache.Unavailable as reason:
        print(f"Left out: the workstations and the cluster's node, because {reason}.", flush=True)
        return bed.cluster("local"), []


def try_the_jail(host: Workstation) -> bool:
    print(f"\nAs dev1 in ~/src/app on {host.name}, through the real ai-jail:")
    held = True
    for command, expected in TRIALS:
        jailed = host.attempt(f"cd ~/src/app && ai-jail -- sh -c {shlex.quote(command)}", "dev1").returncode == 0
        outside = host.attempt(f"cd ~/src/app && {command}", "dev1").returncode == 0
        print(f"  {command:<26}{'works' if jailed else 'fails'} in the jail, {'works' if outside else 'fails'} outside")
        held = held and outside and jailed == expected
    return held


def try_the_gateway(cluster: ControlPlane) -> bool:
    print("\nIn a pod of team data, which has a gateway. The servers are stand-ins:")
    cluster.kubectl("rollout", "status", "-n", "data-agents", "deployment/loader", "--timeout=120s")
    held = True
    for command, expected in FETCHES:
        done = cluster.try_kubectl("exec", "-n", "data-agents", "deployment/loader", "--", "sh", "-c", command)
        print(f"  {command}\n    {(done.stdout + done.stderr).splitlines()[0]}")
        held = held and (done.returncode == 0) == expected
    return held


def play(bed: Bed, playbook: str, *arguments: str, brief: bool = False, code: int = 0) -> None:
    """`brief` leaves out Ansible's own lines."""
    command = ["ansible-playbook", playbook, "-i", "inventories/demo", *arguments]
    print("\n$", *command, flush=True)
    output = subprocess.PIPE if brief else None
    done = subprocess.run(
        command, cwd=cache.REPO, env=bed.environment(), stdin=subprocess.DEVNULL, stdout=output, text=True, check=False
    )
    if brief:
        print(
            done.stdout
            if done.returncode != code
            else re.sub(r"(?m)^(PLAY|TASK|ok:|changed:|\S+ +: ok=).*\n|^\n|^(\[ERROR|fatal:)(.*\n)+", "", done.stdout),
            end="",
        )
    if done.returncode != code:
        sys.exit(f"{playbook} ended with {done.returncode}, not {code}.")


def walk_the_gate(bed: Bed) -> None:
    print(
        "\nNow team payments goes through the gate. There is no sensor here, so its evidence is a recording of a real\n"
        "Tetragon, ten seconds long. The inventory therefore waives three checks: sensor, window and quiet."
    )
    only = ("-e", "cage_only=payments")
    for stage, playbooks in (("observe", ("collect", "review", "promote")), ("monitor", ("promote", "rollback"))):
        (bed.folder / f"events-{stage}.jsonl").write_text(recording.replay("observe", "payments-agents"))
        for name in playbooks:
            play(bed, f"playbooks/{name}.yml", *only, brief=True)


def verify_and_report(bed: Bed, hosts: list[Workstation]) -> None:
    print("\nVerify must fail here: there is no Tetragon, so the cluster's control visibility is open.")
    if hosts:
        print("Also, dev2 has just edited a jail by hand: ~/.aws is mapped in place of the read-only git hooks.")
        hosts[1].run("sed -i 's,^ro_maps.*,ro_maps = [\"~/.aws\"],' src/etl/.ai-jail", "dev2")
    shutil.rmtree(REPORT.parent, ignore_errors=True)
    limit = [] if hosts else ["--limit", "clusters"]
    play(bed, "playbooks/verify.yml", *limit, brief=True, code=2)
    play(bed, "playbooks/report.yml", *limit, brief=True)


def demo(bed: Bed) -> int:
    print("Starting the cluster and the workstations.", flush=True)
    cluster, hosts = start(bed)
    play(bed, "site.yml", *([] if hosts else ["--limit", "clusters"]))
    kinds = "networkpolicies,tracingpoliciesnamespaced,deployments"
    print(cluster.kubectl("get", kinds, "--all-namespaces"))
    print("Its node runs the pods and enforces the network policies." if hosts else "It has no node to run them on.")
    walk_the_gate(bed)
    if not hosts:
        print("\nRun `sudo make demo` on Debian or Ubuntu to see the workstations and the canary pods too.")
    held = not hosts or all((try_the_jail(hosts[0]), try_the_gateway(cluster)))
    if hosts:
        # Without a Tetragon the collection fails, once it has read the gateway's log.
        play(bed, "playbooks/collect.yml", "-e", "cage_only=data", brief=True, code=2)
        play(bed, "playbooks/review.yml", "-e", "cage_only=data", brief=True)
    verify_and_report(bed, hosts)
    return 0 if held else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave the parts running")
    keep = parser.parse_args().keep
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    bed = Bed("demo").up()
    try:
        code = demo(bed)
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
    print(f"\nThe report: {REPORT}")
    return code


if __name__ == "__main__":
    sys.exit(main())
