"""A host and a cluster that release 0.2.0 has really rolled out. Each test goes on from where the one before ended."""

import json

import pytest

from tests.bed import cache
from tests.bed.control_plane import BEST_CRDS
from tests.bed.node import IMAGE
from tests.harness import play
from tests.releases import first_release

pytestmark = pytest.mark.root

TEAM = {
    "egress": [{"host": "packages.example.org", "cidr": "192.0.2.0/27", "ports": [80, 443]}],
    "workstation": {"projects": [{"path": "~/src/app", "mask": [".env"]}]},
    "cluster": {"namespace": "agents", "workloads": [{"name": "coder", "image": IMAGE, "command": ["sleep", "9999"]}]},
}
OWN_SETTINGS = "# mine\nssh = true\n"


class Fleet:
    def __init__(self, bed):
        self.bed, self.output = bed, bed.folder / "output"
        self.host, self.cluster = bed.workstation("laptop"), bed.cluster_with_nodes("staging", BEST_CRDS)

    def play(self, playbook, *arguments, **options):
        hosts = {
            "workstations": {"laptop": {"cage_users": ["dev1"]}},
            "clusters": {"staging": {"cage_kubeconfig": self.cluster.kubeconfig}},
        }
        variables = {"cage_team_a": TEAM, "cage_output": self.output, "cage_canary_image": IMAGE}
        return play(self.bed, playbook, *arguments, **hosts, **variables, **options)

    def pods(self):
        self.cluster.kubectl("rollout", "status", "-n", "agents", "deployment/coder", "--timeout=120s")
        return self.cluster.kubectl("get", "pods", "-n", "agents", "-o", "name")

    def controls(self):
        self.play("report").succeeded()
        hosts = json.loads((self.output / "report.json").read_text())["hosts"]
        return {
            (host["name"], name): control["state"]
            for host in hosts
            for name, control in host["teams"]["a"]["controls"].items()
        }


@pytest.fixture(scope="module")
def fleet(bed):
    try:
        checkout = first_release()
    except cache.Unavailable as reason:
        pytest.skip(str(reason))
    fleet = Fleet(bed)
    fleet.host.write("/home/dev1/.ai-jail", OWN_SETTINGS, "dev1")
    fleet.host.run("cp /bin/sh /usr/local/bin/claude")
    # With the plain ansible-playbook: the payloads that the tests keep are of today's modules.
    released = {
        "cwd": checkout,
        "env": {"ANSIBLE_CONFIG": str(checkout / "ansible.cfg"), "PATH": bed.environment()["PATH"]},
    }
    fleet.play("site", **released).succeeded()
    fleet.play("verify", **released)
    return fleet


def test_the_report_opens_what_the_release_has_stored(fleet):
    controls = fleet.controls()
    assert (controls["laptop", "filesystem"], controls["staging", "egress"]) == ("verified", "verified"), controls


def test_the_upgrade_is_foretold_and_done_in_one_run_and_restarts_no_pod(fleet):
    pods, before = fleet.pods(), fleet.host.snapshot()
    assert fleet.play("site", "--check", "--diff").succeeded().changed
    assert fleet.host.snapshot() == before
    assert fleet.play("site").succeeded().changed
    assert (fleet.play("site").succeeded().changed, fleet.pods()) == (0, pods)


def test_afterwards_the_agent_starts_in_the_jail_and_the_controls_hold(fleet):
    assert fleet.host.run("cd src/app && bash -ic 'claude -c hostname' 2>/dev/null", "dev1") == "ai-sandbox\n"
    fleet.play("verify")
    others = {place: state for place, state in fleet.controls().items() if state != "verified"}
    # The cluster has no Tetragon, and the team shares the node's kernel.
    assert others == {("staging", "visibility"): "failed", ("staging", "kernel"): "not_applicable"}


def test_remove_gives_back_what_was_there_before_the_release(fleet):
    fleet.play("remove", "-e", "cage_only=a").succeeded()
    assert fleet.host.run("cat .ai-jail; ls /usr/local/lib/agentcage 2>/dev/null; true", "dev1") == OWN_SETTINGS
    assert fleet.cluster.kubectl("get", "networkpolicies,deployments", "-n", "agents", "-o", "name") == ""
