"""The review and a kill's text give an entry only the calls that are known to be its own."""

import ipaddress

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils import _summary
from ansible_collections.agentcage.fleet.plugins.module_utils._base.commands import CommandLine
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import review
from ansible_collections.agentcage.fleet.plugins.module_utils._evidence.baseline import Seen
from ansible_collections.agentcage.fleet.plugins.module_utils._evidence.record import Evidence
from ansible_collections.agentcage.fleet.plugins.module_utils._gate import checks, moves
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.advice import Advice, advise
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.conduct import conduct_of
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.kills import explain_kill
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.names import Names
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.review import Review
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.write_up import write_up
from ansible_collections.agentcage.fleet.plugins.module_utils._kube import execute
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.facts import make_facts
from ansible_collections.agentcage.fleet.plugins.module_utils._report import gate
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon import rules

from tests.memory_cluster import HOUR, Cluster, stream
from tests.policies import team_of
from tests.reports import standing

NOW = 1_800_000_000
VLLM, HOST = {"service": "inference/vllm"}, {"host": "api.example.org", "ports": [443]}
FACTS = {
    "dns_service_addresses": ["10.43.0.10"],
    "services": [
        {
            "name": "inference/vllm",
            "selector": {"app": "vllm"},
            "addresses": ["10.43.0.80"],
            "ports": [{"port": 80, "target": "http"}],
        }
    ],
}
KNOWN_RANGES = {"pod_ranges": ["10.42.0.0/16"], "service_ranges": ["10.43.0.0/16"]}


def metadata(name, **labels):
    return dict(zip(("namespace", "name"), name.split("/"), strict=True), labels=labels)


def service(name, address, port, target, **selector):
    spec = {"clusterIPs": [address], "selector": selector, "ports": [{"port": port, "targetPort": target}]}
    return {"metadata": metadata(name), "spec": spec}


def pod(name, address, phase="Running", **labels):
    spec = {"containers": [{"ports": [{"name": "http", "containerPort": 8000}]}]}
    return {"metadata": metadata(name, **labels), "spec": spec, "status": {"phase": phase, "podIPs": [{"ip": address}]}}


SERVICES = [
    service("default/kubernetes", "10.43.0.1", 443, 6443),
    service("inference/vllm", "10.43.0.80", 80, "http", app="vllm"),
    service("data/db", "10.43.0.54", 5432, 5432, app="db"),
]
PODS = [
    pod("inference/vllm-1", "10.42.0.80", app="vllm"),
    pod("kube-system/coredns", "10.42.0.10", **{"k8s-app": "kube-dns"}),
    pod("web/front", "10.42.0.90", app="front"),
    pod("agentes/agent-1", "10.42.0.5", app="ai-agent"),
    pod("agentes/agent-2", "10.42.0.6", "Failed", app="ai-agent"),
]
NODES = [{"metadata": {"name": "one"}, "status": {"addresses": [{"address": "192.0.2.5"}]}}]


class Team:
    def __init__(self, *egress, adopt=False, **facts):
        self.team = team_of({"egress": list(egress), "cluster": {"adopt": adopt}})
        self.names = Names(make_facts(FACTS | facts), SERVICES, PODS, NODES)
        self.rules = rules.for_team(self.team.cluster, self.team.egress, self.names.facts)

    def review(self, *calls):
        cluster = self.team.cluster
        evidence = Evidence(cluster.namespace, cluster.selector, NOW)
        evidence.baseline.tables["destinations"] = {call: Seen(1, NOW, NOW) for call in calls}
        case = checks.Case("a", cluster, moves.settle(None, cluster, self.rules, NOW), evidence, NOW)
        found = Review("c", case, case.state, "d", [], conduct_of(case, self.names, [], self.team.egress), [], [])
        return {**found.to_data(), "text": write_up(found, Advice("Rest"))}

    def kill(self, address, port, name="agent-1"):
        kill = {"destination": ("tcp", address, port), "pod": name, "binary": "curl", "killed": True, "time": NOW}
        kill |= {"node": "node-1", "policy": "agentcage-enforce", "sent": False}
        return explain_kill(kill, self.rules, self.names).to_data()


@pytest.mark.parametrize("ranges", [{}, KNOWN_RANGES])
@pytest.mark.parametrize(
    ("call", "entry"),
    [
        ("udp 10.43.0.10 53", "DNS"),
        ("tcp 10.43.0.10 53", "DNS"),
        ("udp 10.42.0.10 53", "DNS"),
        ("tcp 10.43.0.1 443", None),
        ("tcp 10.42.0.90 8000", None),
        ("tcp 10.9.9.9 8000", None),
        ("tcp 10.42.0.80 22", None),
        ("udp 10.43.0.80 80", None),
        ("tcp 10.43.0.80 80", "inference/vllm"),
        ("tcp 10.42.0.80 8000", "inference/vllm"),
    ],
)
def test_a_service_gets_the_credit_for_its_own_calls_only(ranges, call, entry):
    found = Team(VLLM, **ranges).review(call)
    assert found["destinations"][0]["allowed_by"] == entry
    assert found["unused"] == ([] if entry == "inference/vllm" else ["inference/vllm"])


def test_the_gate_does_not_take_dns_for_a_service_whose_range_is_a_guess():
    assert Team(VLLM).rules.allowing("udp", ipaddress.ip_network("10.43.0.10"), 53).name == "DNS"


def test_a_selector_gets_the_credit_for_its_service_and_not_for_the_api_server():
    found = Team({"namespace": "data", "selector": {"app": "db"}}).review("tcp 10.43.0.54 5432", "tcp 10.43.0.1 443")
    assert [row["allowed_by"] for row in found["destinations"]] == ["pods app=db in data", None]


def test_a_pod_that_has_gone_may_have_been_the_services():
    found = Team(VLLM, **KNOWN_RANGES).review("tcp 10.42.7.7 8000")
    assert (found["destinations"][0]["allowed_by"], found["unused"]) == (None, [])
    assert "may have been a pod of inference/vllm" in found["text"]


@pytest.mark.parametrize("ranges", [{}, KNOWN_RANGES])
def test_a_kill_names_an_entry_only_at_that_entrys_address(ranges):
    services = [{**FACTS["services"][0], "ports": [{"port": 80, "target": 8000}]}]
    team = Team(VLLM, services=services, **ranges)
    for address in ("10.43.0.1", "10.42.0.90", "10.9.9.9", "10.43.0.10"):
        assert team.kill(address, 443)["rule"] == "the destination is not in egress"
    for address in ("10.43.0.80", "10.42.0.80"):
        assert team.kill(address, 443)["rule"].startswith("egress allows inference/vllm on other ports only")


def test_a_pods_own_address_is_explained_and_gets_no_line():
    team = Team()
    for kill in (team.kill("10.42.0.5", 3000), team.kill("10.42.0.6", 3000, "agent-2")):
        assert ("pod's own address" in kill["text"], "127.0.0.1" in kill["text"], kill["allow"]) == (True, True, None)
    assert "selector" in team.kill("10.42.0.5", 3000, "agent-2")["allow"]
    found = team.review("tcp 10.42.0.5 3000")
    assert ("127.0.0.1" in found["would_stop"][0]["rule"], found["egress_lines"]) == (True, [])


@pytest.mark.parametrize(
    ("settings", "checked_by", "unreachable"),
    [
        ({"cilium": True}, "cilium", 0),
        ({}, "nothing", 1),
        ({"cilium": True, "cilium_dns_proxy": False}, "nothing", 1),
        ({"cilium": True, "adopt": True}, "nothing", 0),
    ],
)
def test_a_host_name_is_never_said_to_have_allowed_an_address(settings, checked_by, unreachable):
    found = Team(HOST, **settings).review("tcp 203.0.113.9 443")
    (row,) = found["destinations"]
    assert (row["allowed_by"], row["checked_by"], len(found["unreachable"])) == (None, checked_by, unreachable)
    assert ("Not checked by Tetragon" in found["text"], "allowed by" in found["text"]) == (True, False)
    assert (found["would_stop"], found["unused"], "would cut" in found["text"]) == ([], [], "adopt" in settings)
    shown = gate.section(standing(destinations=[row]))["destinations"]
    assert [item["why"] for item in shown if item["status"] == "unchecked"] == [row["unchecked"]]


def test_a_host_name_explains_no_service_and_no_node():
    team = Team(HOST, cilium=True)
    assert "api.example.org" not in team.review("tcp 10.43.0.1 443")["destinations"][0]["unchecked"]
    assert "policyCIDRMatchMode" in team.review("tcp 192.0.2.5 443")["destinations"][0]["unchecked"]


def test_a_host_with_a_range_is_allowed_inside_that_range():
    found = Team({**HOST, "cidr": "203.0.113.0/28"}, cilium=True).review("tcp 203.0.113.9 443", "tcp 203.0.113.99 443")
    assert [row["allowed_by"] for row in found["destinations"]] == ["api.example.org", None]


ONE_POD = [{**FACTS["services"][0], "selector": {"statefulset.kubernetes.io/pod-name": "vllm-1"}}]


@pytest.mark.parametrize("adopt", [False, True])
@pytest.mark.parametrize(
    ("entry", "facts", "call"),
    [
        ({"cidr": "192.0.2.5"}, {"cilium": True, "node_addresses": ["192.0.2.5"]}, "tcp 192.0.2.5 443"),
        ({"cidr": "192.0.2.0/24"}, {"cilium": True}, "tcp 192.0.2.5 443"),
        ({"cidr": "10.43.0.54"}, KNOWN_RANGES, "tcp 10.43.0.54 5432"),
        ({"cidr": "10.43.0.54"}, {}, "tcp 10.43.0.54 5432"),
        ({"cidr": "10.43.0.1"}, {}, "tcp 10.43.0.1 443"),
        ({"cidr": "10.42.0.0/15"}, {"cilium": True}, "tcp 10.43.0.80 80"),
        (VLLM, {"cilium": True, "services": ONE_POD}, "tcp 10.43.0.80 80"),
    ],
)
def test_a_call_that_the_network_policy_drops_is_not_called_allowed(entry, facts, call, adopt):
    found = Team(entry, adopt=adopt, **facts).review(call)
    (row,) = found["destinations"]
    assert (row["allowed_by"], row["may_pass"], found["unused"]) == (None, False, [])
    assert "the network policy drops it" in found["text"]
    assert (row["destination"] in found["text"].partition("would cut:")[2]) == adopt


FRONT = {"external_addresses": [{"service": "inference/vllm", "address": "198.51.100.80", "ports": [80]}]}
MANAGED = [{"name": "default/kubernetes", "endpoints": ["198.51.100.1"], "ports": [{"port": 443}]}]


@pytest.mark.parametrize(
    ("entries", "facts", "call"),
    [
        ([{"cidr": "192.0.2.5"}], {}, "tcp 192.0.2.5 443"),
        ([{"cidr": "10.42.0.0/15"}], KNOWN_RANGES, "tcp 10.43.0.80 80"),
        ([{"cidr": "198.51.100.80"}, VLLM], FRONT, "tcp 198.51.100.80 80"),
        ([{"service": "default/kubernetes"}], {"cilium": True, "services": MANAGED}, "tcp 198.51.100.1 443"),
    ],
)
def test_a_call_that_both_let_through_is_allowed(entries, facts, call):
    found = Team(*entries, **facts).review(call)
    (row,) = found["destinations"]
    assert (bool(row["allowed_by"]), row["may_pass"], found["unused"]) == (True, True, [])


def test_a_port_that_the_service_lacks_gets_a_reason_and_no_line():
    kill = Team().kill("10.43.0.80", 81)
    assert (kill["allow"], "has no port 81/tcp" in kill["text"], "are: 80/tcp" in kill["text"]) == (None, True, True)
    assert Team().review("tcp 10.43.0.80 81", "udp 10.43.0.80 80")["egress_lines"] == []
    assert "service: inference/vllm, ports: [80]" in Team().kill("10.43.0.80", 80)["allow"]


def test_a_cluster_with_an_entry_that_nothing_carries_is_not_ok():
    outcome = _summary.outcome({"network_policy": {"changed": False, "incomplete": ["payments"]}}, None)
    line = _summary.render({"one": outcome}, [], check_mode=False).splitlines()[1]
    assert (outcome.state, line.split()[:2], "payments" in line) == ("incomplete", ["incomplete", "one"], True)


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(execute, "stream", stream)
    return Cluster()


SITE = "ansible-playbook site.yml -i inventory -e cage_only=a"
COLLECT = "ansible-playbook collect.yml -i inventory --limit staging -e cage_only=a"
PROMOTE = "ansible-playbook promote.yml -i inventory --limit staging -e cage_only=a"


def ending(world):
    """The last sentence of the review on one of several clusters, and the command after it."""
    world.run(review.run).succeeded()
    found = world.returned["a"]
    advice = advise(found, CommandLine(("inventory",), limit="staging"))
    assert write_up(found, advice).endswith(f"\n  {advice.command}" if advice.command else f"{advice.what}.")
    return advice.what, advice.command


def test_doing_what_each_review_ends_with_takes_a_team_to_enforce(world):
    world.gate["approval"] = "required"
    assert ending(world) == ("The team is not observed here yet. To begin, run", SITE)
    world.run("site")
    assert ending(world) == ("To bring the evidence up to date for another review, run", COLLECT)
    world.run("collect")
    assert ending(world) == ("Give the agent real work to do, then run", COLLECT)
    world.work(0.5)
    assert ending(world)[0].startswith("The gate opens in 1h30m at the earliest")
    world.work(2.1)
    assert ending(world) == ("To take the team to monitor, run", PROMOTE)
    world.run("promote").succeeded()
    world.work(2.1)
    start, _, digest = ending(world)[1].partition(" -e cage_approved_digest=")
    assert start == PROMOTE
    world.run("promote", approved=[digest]).succeeded()
    assert ending(world) == ("Nothing is left to do: the team enforces its policy", None)
    world.run("rollback").succeeded()
    assert ending(world) == ("To take the team to monitor, run", PROMOTE)


@pytest.mark.parametrize(("target", "said"), [("192.0.2.9", "Paste the review's"), ("/work/.ssh/id", "Allow what")])
def test_a_review_of_work_that_would_be_stopped_ends_with_an_edit_for_every_cluster(world, target, said):
    world.reach("observe").work(2.1, target)
    what, command = ending(world)
    assert (what.startswith(said), command) == (True, SITE)


def test_a_review_does_not_say_that_all_is_done_before_an_edit_is_rolled_out(world):
    world.reach("enforce").egress.append("192.0.2.9")
    assert ending(world) == ("The team's policy has changed since the last rollout. To apply it, run", SITE)
    world.run("site").succeeded()
    assert ending(world)[1] is None
    world.section["stage"] = "observe"
    assert ending(world)[1] == SITE
    world.run("site").succeeded()
    assert ending(world) == ("Nothing is left to do: cluster.stage asks for no more than observe", None)


def test_a_review_tells_old_evidence_from_a_fault_that_needs_a_person(world):
    world.reach("observe").now += HOUR
    assert ending(world) == ("To bring the evidence up to date for another review, run", COLLECT)
    world.run("collect")
    world.nodes["node2"].answers = False
    assert ending(world) == ("Waiting won't open the gate. See to sensor, then run", COLLECT)


def test_a_command_can_be_pasted_into_a_shell():
    line = CommandLine(("my hosts", "more.yml"), installed=True)
    assert line.to_run("site") == "ansible-playbook agentcage.fleet.site -i 'my hosts' -i more.yml"
