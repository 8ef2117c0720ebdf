"""A team at enforce turns its gateway on, on a real Tetragon."""

import json
import time

import pytest

from tests.ocsf_schema import codes_of
from tests.sensor.fleet import WINDOW, Fleet

TEAM, REGISTRY = "named", "172.16.10.20"
THROUGH = "curl -sS -o /dev/null -w '%{http_code}' http://registry.example.org/"


@pytest.fixture(scope="module")
def fleet(bed, guest, tetragon):
    return Fleet(bed, guest.cluster, [TEAM], ["agentcage-gateway"])


def test_the_direct_way_is_spared_until_the_gate_has_passed_and_is_then_killed(fleet, tetragon, tmp_path):
    def step():
        time.sleep(WINDOW + 5)
        fleet.play("promote").succeeded()

    egress = ["other.example.org", {"host": "registry.example.org", "cidr": REGISTRY, "ports": [80]}]
    cluster = {"namespace": f"{TEAM}-agents", "stage": "enforce", "gate": {"lookback": f"{WINDOW}s"}}
    team = fleet.variables[f"cage_team_{TEAM}"] = {"egress": egress, "cluster": cluster}
    fleet.play("site").succeeded()
    fleet.await_agent(TEAM)
    step()
    step()
    assert fleet.stored("state", TEAM)["stage"] == "enforce"

    team["cluster"]["gateway"] = True
    assert "an edit that stops more is only monitored" in fleet.play("site").succeeded().summary
    fleet.await_agent(TEAM)
    through = THROUGH.replace("registry", "other")
    assert fleet.in_agent(TEAM, "sh", "-c", through) == "200"
    assert fleet.attempt(TEAM, "tcp 203.0.113.9 443") == ["failed"]  # by the network policy alone

    step()
    tetragon.wait()
    assert fleet.attempt(TEAM, "tcp 203.0.113.9 443", f"tcp {REGISTRY} 80") == ["killed", "worked"]
    assert [fleet.in_agent(TEAM, "sh", "-c", command) for command in (through, THROUGH)] == ["200", "200"]
    fleet.variables["cage_events_dest"] = str(tmp_path)
    assert "was killed for connecting to 203.0.113.9:443/tcp" in fleet.play("collect").succeeded().summary
    events = [json.loads(line) for path in tmp_path.iterdir() for line in path.read_text().splitlines()]
    assert codes_of(events).count("kill") == 1
    assert "other.example.org:80: 2 calls" in fleet.play("review").succeeded().output
    fleet.play("remove").succeeded()
