"""One workstation whose disks fill up, whose connection is cut, and that two controllers reach at once."""

import contextlib
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.bed.processes import wait_for
from tests.harness import ansible, write_inventory

pytestmark = pytest.mark.root

HOME, LEDGER = "/home/dev1", "/var/lib/agentcage"
OWN = {".ai-jail": "# mine\nssh = true\n", "src/app/.ai-jail": 'rw_maps = ["~/.ssh"]\n'}


def teams(app, web=None):
    hosts = {"app": app, "web": web}
    return {
        f"cage_team_{name}": {"egress": [f"{host}.example"], "workstation": {"projects": [f"~/src/{name}"]}}
        for name, host in hosts.items()
        if host
    }


@pytest.fixture(scope="module")
def host(bed):
    """The home and the ledger are small disks of their own, and the projects are on a third."""
    host = bed.workstation("faulty")
    host.run(
        f"""set -e
        cp -a {HOME} /srv/home && mkdir -m 700 {LEDGER}
        mount -t tmpfs -o size=1m tmpfs {HOME} && cp -a /srv/home/. {HOME} && mount --bind /srv/home/src {HOME}/src
        mount -t tmpfs -o size=1m,mode=700 tmpfs {LEDGER}"""
    )
    for path, text in OWN.items():
        host.write(path, text, "dev1")
    run(bed, host, "--tags=bubblewrap,ai_jail,jail_policy", **teams("a")).succeeded()
    return host


def run(bed, host, *arguments, **variables):
    inventory = write_inventory(bed, {host.name: {}}, cage_users=["dev1"], **variables)
    return ansible(bed, "playbooks/workstations.yml", "-i", inventory, *(arguments or ["--tags=jail_policy"]))


def allowed(host, project="app"):
    plan = host.run(f"cd src/{project} && ai-jail --dry-run sh", "dev1")
    assert f"{HOME}/.ssh" not in re.findall(r"--(?:ro-)?bind\S* (\S+)", plan)
    return set(re.findall(r"--allow-host (\S+)\.example", plan))


def ledger(host):
    return json.loads(host.run(f"cat {LEDGER}/jail_policy.json"))


@contextlib.contextmanager
def full(host, folder):
    assert "No space left" in host.attempt(f"cat /dev/zero >{folder}/filler").stderr
    try:
        yield
        assert host.run(f"find {HOME} {LEDGER} -name '.agentcage-*'") == ""
    finally:
        host.run(f"rm {folder}/filler")


@contextlib.contextmanager
def held_up(host, runs):
    """Runs go as far as their first write, and wait there for the ledger's lock until this ends."""
    command = ["nsenter", "--all", f"--target={host.pid}", "flock", "/var/lib", "sh", "-c", "echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield lambda: wait_for("the runs", lambda: host.run("cat /proc/locks").count("-> FLOCK") == runs)


def test_a_full_disk_under_the_ledger_and_then_under_the_home(bed, host):
    before = host.run(f"cat {HOME}/.ai-jail")
    for folder in (LEDGER, HOME):
        with full(host, folder):
            failed = run(bed, host, **teams("a", "v"))
        assert failed.code
        assert re.search(rf"{folder}/\S+: No space left on device. Fix: free some space", failed.summary)
        assert (host.run(f"cat {HOME}/.ai-jail"), allowed(host), allowed(host, "web")) == (before, {"a"}, set())
    run(bed, host, **teams("a", "v")).succeeded()
    assert allowed(host, "web") == {"v"}


def test_ssh_is_cut_while_the_host_writes(bed, host):
    with ThreadPoolExecutor() as pool, held_up(host, 1) as wait:
        running = pool.submit(run, bed, host, **teams("b"))
        wait()
        (master,) = (bed.folder / "cp").iterdir()
        subprocess.run(["ssh", "-F", "/dev/null", "-S", master, "-O", "exit", host.name], check=True)
        cut = running.result()
    assert (cut.code, "unreachable" in cut.summary) == (2, True), cut.output
    run(bed, host, **teams("b")).succeeded()
    assert (allowed(host), ledger(host)["pending"]) == ({"b"}, {})


def test_two_runs_at_once_for_different_teams(bed, host):
    inventory = write_inventory(bed, {host.name: {}}, cage_users=["dev1"], **teams("c", "w"))

    def run_for(team):
        arguments = ["-i", inventory, "--tags=jail_policy", "-e", f"cage_only={team}"]
        return ansible(bed, "playbooks/workstations.yml", *arguments)

    with ThreadPoolExecutor() as pool, held_up(host, 2) as wait:
        running = {team: pool.submit(run_for, team) for team in ("app", "web")}
        wait()
    (loser,) = (team for team, future in running.items() if future.result().code)
    assert "Another run changed this host's teams" in running[loser].result().summary
    run_for(loser).succeeded()
    assert (allowed(host), allowed(host, "web"), list(ledger(host)["teams"])) == ({"c"}, {"w"}, ["app", "web"])


def test_a_full_home_stops_a_removal_before_it_opens_anything_and_then_all_is_given_back(bed, host):
    playbook = bed.folder / "absent.json"
    role = {"role": "agentcage.fleet.jail_policy", "jail_policy_state": "absent"}
    playbook.write_text(json.dumps([{"hosts": "workstations", "gather_facts": False, "become": True, "roles": [role]}]))
    inventory = write_inventory(bed, {host.name: {}}, cage_users=["dev1"], cage_only="app,web", **teams("c", "w"))
    before = allowed(host)
    with full(host, HOME):
        failed = ansible(bed, playbook, "-i", inventory)
    assert (failed.code, f"{HOME}/.ai-jail: No space left" in failed.output) == (2, True), failed.output
    assert allowed(host) == before
    ansible(bed, playbook, "-i", inventory).succeeded()
    assert {path: host.run(f"cat {path}", "dev1") for path in OWN} == OWN
    assert host.attempt(f"ls {LEDGER}/jail_policy.json").returncode
