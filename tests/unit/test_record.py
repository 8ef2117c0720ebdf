"""The record of events, from an in-memory cluster to a receiver that comes and goes."""

import contextlib
import itertools
import json
from functools import partial

import jsonschema
import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._base.quarantine import QuarantineLog, QuarantineOrder
from ansible_collections.agentcage.fleet.plugins.module_utils._base.tally import Call, Tally
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.gate.outboxes import ClusterOutboxes
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import collect, quarantine, render_gated
from ansible_collections.agentcage.fleet.plugins.module_utils._controls.trials import CONTROLS, for_all, judge
from ansible_collections.agentcage.fleet.plugins.module_utils._kube import execute
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import objects
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.quarantine import LOG
from ansible_collections.agentcage.fleet.plugins.module_utils._record import delivery
from ansible_collections.agentcage.fleet.plugins.module_utils._record.delivery import Courier
from ansible_collections.agentcage.fleet.plugins.module_utils._record.ocsf import EventSource, id_of
from ansible_collections.agentcage.fleet.plugins.module_utils._record.outbox import Outbox
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon.verdict import verdict

from tests import memory_cluster
from tests.memory_cluster import APPS, NAMESPACE, POLICIES, T0, Cluster, Killed, event
from tests.ocsf_schema import codes_of

SOURCE = EventSource("default", "laptop", "workstation", "a")


@pytest.fixture(autouse=True)
def sensors(monkeypatch):
    monkeypatch.setattr(execute, "stream", memory_cluster.stream)


class Receiver:
    def __init__(self):
        self.events, self.is_up, self.attempts = [], True, 0

    def send(self, events):
        self.attempts += 1
        if not self.is_up:
            raise CageError("it is down")
        self.events += json.loads(json.dumps(events))

    def collect(self, cluster, **hooks):
        return cluster.run(lambda own: collect.run(own, None, ClusterOutboxes(own, "c", Courier(self.send))), **hooks)

    def kills(self):
        return {id_of(one) for one in self.events if one["metadata"]["event_code"] == "kill"}


def kill(cluster, count):
    policy = cluster.all(POLICIES, "agentcage-enforce")[0]["metadata"]["name"]
    for number in range(count):
        cluster.nodes["node1"].export(APPS[0], f"/work/.ssh/{number % 7}", policy=policy, action="SIGKILL")


def test_every_kill_and_stage_is_one_valid_event():
    cluster, receiver = Cluster().reach("enforce"), Receiver()
    cluster.gate["waive"] = [{"check": "quiet", "reason": "soon", "until": "2099-01-01"}]
    kill(cluster, 120)
    for _ in range(2):
        receiver.collect(cluster).succeeded()
    cluster.run("rollback").succeeded()
    receiver.collect(cluster).succeeded()
    assert codes_of(receiver.events) == [*["kill"] * 120, *["stage"] * 3, "waiver", "stage"]
    assert len(set(map(id_of, receiver.events))) == len(receiver.events)
    with pytest.raises(jsonschema.ValidationError):
        codes_of([{**receiver.events[0], "severity_id": "high"}])


def test_a_receiver_that_is_down_loses_nothing_and_is_tried_once_a_run():
    cluster, receiver = Cluster().reach("enforce"), Receiver()
    receiver.is_up = False
    for _ in range(2):
        kill(cluster, 600)
        assert "the events wait for the next collection, as it is down" in receiver.collect(cluster).said("error")
    receiver.is_up, attempts = True, receiver.attempts
    receiver.collect(cluster).succeeded()
    assert (attempts, len(receiver.kills()), len(receiver.events)) == (2, 1200, 1203)


@pytest.mark.parametrize("is_up", [True, False])
@pytest.mark.parametrize("hook", ["before", "after"])
@pytest.mark.parametrize("last_write", range(3))
def test_a_collection_that_is_killed_at_any_write_loses_nothing(last_write, hook, is_up):
    cluster, receiver, writes = Cluster().reach("enforce"), Receiver(), itertools.count()

    def die(method, path):
        if method != "GET" and next(writes) == last_write:
            raise Killed

    kill(cluster, 60)
    receiver.is_up = is_up
    with contextlib.suppress(Killed):
        receiver.collect(cluster, **{hook: die})
    receiver.is_up = True
    receiver.collect(cluster).succeeded()
    assert (len(receiver.kills()), len(set(map(id_of, receiver.events)))) == (60, 63)


def test_a_backlog_that_cant_be_kept_is_itself_an_event():
    cluster, receiver = Cluster().reach("enforce"), Receiver()
    receiver.is_up = False
    for count in (30_000, 1000):
        kill(cluster, count)
        receiver.collect(cluster)
    assert len(cluster.config_map("events")["data"]["json"]) < 2**20
    receiver.is_up = True
    receiver.collect(cluster).succeeded()
    losses = [one for one in receiver.events if one["metadata"]["event_code"] == "loss"]
    assert set(codes_of(losses)) == {"loss"}
    assert len(receiver.events) - len(losses) + sum(one["count"] for one in losses) == 31_003
    assert len(receiver.kills()) > 15_000  # as the manual says


def test_a_workstations_refusals_and_states_count_once():
    outbox, tally, call = Outbox(), Tally(), Call("a.example", 443, "refused")
    tally.add(Call("b.example", 443, "allowed"), T0)
    for at, more, state in ((T0, 2, "verified"), (T0 + 1, 0, "verified"), (T0 + 2, 3, "failed")):
        tally.add(call, at, "dev:~/app", more)
        outbox.add_refusals(SOURCE, tally)
        outbox.add_states(
            SOURCE, judge([*for_all(CONTROLS, "Try", "verified", "held"), *for_all(["egress"], "Try", state, "")]), at
        )
        outbox = Outbox.from_data(json.loads(json.dumps(outbox.to_data())))
    assert codes_of(outbox.waiting) == ["refusal", *["control"] * 8, "refusal", "control"]
    assert [one["count"] for one in outbox.waiting if "count" in one] == [2, 3]
    assert outbox.waiting[-1]["message"].startswith("egress is failed, and was verified")


def test_a_folder_gets_a_file_a_day_and_a_torn_line_spoils_no_other(tmp_path):
    events = [SOURCE.quarantine(QuarantineOrder(is_on, T0 + 86400 * is_on, "me", "a\nb")) for is_on in (False, True)]
    (tmp_path / "2027-01-15.jsonl").write_text('{"torn')
    delivery.append_to(str(tmp_path), events)
    lines = [path.read_text().splitlines() for path in sorted(tmp_path.iterdir())]
    assert ([json.loads(own[-1]) for own in lines], codes_of(events)) == (events, ["release", "quarantine"])


@pytest.mark.parametrize("text", ["", "{}", '{"format": 1, "orders": [{}]}'])
def test_a_damaged_order_keeps_the_team_stopped(text):
    assert "is damaged" in str(QuarantineLog.from_text(text, "it").current)


def test_the_quiet_of_a_quarantine_doesnt_open_the_gate():
    cluster, order = Cluster().reach("monitor"), QuarantineOrder(True, T0, "me", "why")
    cluster.objects["namespaces", None, NAMESPACE]["metadata"].update(
        labels={objects.FLEET: "default", objects.TEAM: "a"}, annotations={LOG: QuarantineLog((order,)).to_text()}
    )
    assert "not promoted" in cluster.run("promote").said("error")
    cluster.run(partial(quarantine.release, teams=["a"], order=order._replace(is_on=False))).succeeded()
    cluster.work(0.1)
    assert "agents was in quarantine" in cluster.run("promote").said("error")
    cluster.work(2.1)
    cluster.run("promote").succeeded()
    assert cluster.stages() == ["enforce", "observe"]


@pytest.mark.parametrize(("stage", "stopped"), [("observe", []), ("monitor", []), ("enforce", ["192.0.2.9"])])
def test_render_opens_at_once_and_enforces_no_more_than_the_gate_has_passed(stage, stopped):
    cluster = Cluster().reach(stage)
    assert cluster.run(render_gated.run, egress=["192.0.2.1", "192.0.2.3"]).written == []
    policies, addresses = cluster.returned["a"].tracing, ("192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.9")
    assert [at for at in addresses if any(verdict(own, event(APPS[0], at)) != "allow" for own in policies)] == stopped
