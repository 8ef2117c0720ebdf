"""The gate's real steps under every timing of a fault, against a cluster in memory."""

import contextlib
import copy
import itertools
import json
import os
import random
import shutil
import subprocess
import threading

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.gate.room import Room
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import collect, review
from ansible_collections.agentcage.fleet.plugins.module_utils._kube import execute
from ansible_collections.agentcage.fleet.plugins.module_utils._kube.api import ApiError
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon import limits

from tests.memory_cluster import APPS, HOUR, NAMESPACE, POLICIES, Cluster, Killed, event, stamp, stream

USED, UNUSED, NEW, NEVER = (f"192.0.2.{number}" for number in range(1, 5))
# The stage to start from, the new egress, whether it is monitored already, and what is stopped in the end.
CHANGES = {
    "monitoring": ("observe", [USED, UNUSED], False, []),
    "promotion": ("monitor", [USED, UNUSED], False, [NEW, NEVER]),
    "loosened promotion": ("monitor", [USED, UNUSED, NEW], False, [NEVER]),
    "loosening": ("enforce", [USED, UNUSED, NEW], False, [NEVER]),
    "tightening": ("enforce", [USED], False, [NEW, NEVER]),
    "both": ("enforce", [USED, NEW], False, [NEVER]),
    "gated tightening": ("enforce", [USED], True, [UNUSED, NEW, NEVER]),
}


@pytest.fixture(autouse=True)
def _sensors(monkeypatch):
    monkeypatch.setattr(execute, "stream", stream)


@pytest.fixture
def world():
    return Cluster()


def stopped(world):
    return [target for target in (USED, UNUSED, NEW, NEVER) if world.stops(target)]


def refusing(world):
    world.run(review.run).succeeded()
    return [check.name for check in world.returned["a"].checks if not check.passed]


def calls(world, target):
    return world.stored("evidence")["baseline"]["destinations"].get(f"tcp {target} 443", {}).get("count", 0)


def at_write(number, act):
    writes = itertools.count()
    return lambda method, path: act() if method != "GET" and next(writes) == number else None


def die():
    raise Killed


def refuse():
    raise ApiError(503, "down")


def about_to(world, change):
    """Returns a function that puts the cluster back there, and one that checks where it has ended up."""
    stage, egress, monitored, in_the_end = CHANGES[change]
    world.reach(stage).egress = egress
    if monitored:
        world.run("site").succeeded()
        world.work(1.1)
    saved, before = copy.deepcopy(world.objects), set(stopped(world))
    world.run("site").succeeded()
    stages, history = world.stages(), [entry["stage"] for entry in world.stored("state")["history"]]
    assert (stopped(world), len(set(stages))) == (in_the_end, len(stages))

    def between_old_and_new(method, item):
        assert before & {*in_the_end} <= {*stopped(world)} <= before | {*in_the_end}

    def reset():
        world.objects, world.on_write = copy.deepcopy(saved), between_old_and_new

    def converges():
        world.run("site").succeeded()
        state = world.stored("state")
        assert (stopped(world), world.stages(), state["intent"]) == (in_the_end, stages, None)
        assert [entry["stage"] for entry in state["history"]] == history
        assert world.run("site").written == []

    return reset, converges


def test_a_workflow_hears_of_a_promotion_exactly_if_it_was_stored(world):
    reset, _ = about_to(world, "promotion")
    failed_late = []
    for number in itertools.count():
        reset()
        failed = world.run("promote", before=at_write(number, refuse)).said("error")
        assert world.stepped == ["a"] * (world.stored("state")["stage"] == "enforce")
        if not failed:
            break
        failed_late.append(bool(world.stepped))
    assert set(failed_late) == {False, True}


@pytest.mark.parametrize(("when", "fault"), [("before", die), ("before", refuse), ("after", refuse)])
@pytest.mark.parametrize("change", CHANGES)
def test_a_run_killed_or_failed_at_each_write(world, change, when, fault):
    reset, converges = about_to(world, change)
    for number in itertools.count():
        reset()
        with contextlib.suppress(Killed):
            if not world.run("site", **{when: at_write(number, fault)}).said("error"):
                break
        converges()
    assert number >= 3


def side_by_side(world, what, turns):
    """Two controllers. `turns` says which of them sends each next request about the state or the policies."""
    ready, results, running, turn = threading.Condition(), [], {0, 1}, [next(turns)]

    def controller(me):
        def wait(method, path):
            if "agentcage/configmaps" in path or POLICIES in path:
                with ready:
                    if turn[0] == me:
                        turn[0] = next(turns)
                    ready.notify_all()
                    assert ready.wait_for(lambda: turn[0] == me or len(running) == 1, 60)

        try:
            with ready:
                assert ready.wait_for(lambda: turn[0] == me or len(running) == 1, 60)
            results.append(world.run(what, before=wait))
        finally:
            with ready:
                running.remove(me)
                ready.notify_all()

    threads = [threading.Thread(target=controller, args=[number]) for number in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 2
    return results


@pytest.mark.parametrize("change", ["promotion", "loosening", "both", "gated tightening"])
def test_two_controllers_in_any_order(world, change):
    reset, converges = about_to(world, change)
    chance, overtaken = random.Random(1), 0
    for _ in range(25):
        reset()
        turns = (who for who in itertools.cycle((0, 1)) for _ in range(chance.randint(1, 12)))
        errors = [result.said("error") for result in side_by_side(world, "site", turns)]
        assert all("another run changed" in error for error in errors if error)
        overtaken += any(errors)
        converges()
    assert overtaken


def test_a_run_that_takes_its_policy_back_does_not_take_the_winners(world):
    reset, converges = about_to(world, "loosening")
    reset()

    def second_run():
        world.run("site").succeeded()

    def overtake():
        """Leaves no intent, so the first run finds its policy unclaimed."""
        with pytest.raises(Killed):
            world.run("site", egress=[USED, UNUSED], before=at_write(1, die))

    hooks = [at_write(2, overtake), lambda method, path: method == "DELETE" and second_run()]
    assert "another run" in world.run("site", before=lambda *request: [hook(*request) for hook in hooks]).said("error")
    assert stopped(world) == [NEVER]
    converges()


@pytest.mark.parametrize("edit", [{"selector": {"app": APPS[1]}}, {"secret_paths": []}])
def test_time_does_not_count_while_a_dead_run_has_the_observer_looking_elsewhere(world, edit):
    world.section["secret_paths"] = ["/work/a/"]
    section = world.reach("observe").section
    world.section = section | edit
    with pytest.raises(Killed):
        world.run("site", before=at_write(1, die))
    world.work(2.1)
    world.section = section
    assert "window: observed for 0s" in world.run("promote").said("error")
    world.work(0.1)
    world.work(2.1)
    assert "moved to monitor" in world.run("promote").said("info")


def test_two_collections_count_each_call_once_and_deliver_each_kill(world):
    node, delivered = world.reach("enforce").nodes["node1"], []
    before = calls(world, USED)

    def run(**hooks):
        return world.run(lambda rollout: collect.run(rollout, lambda team, kills, _: delivered.extend(kills)), **hooks)

    def other():
        node.export(APPS[0], USED)
        run().succeeded()

    node.export(APPS[0], NEVER, policy="agentcage-enforce-0", action="SIGKILL")
    run(before=at_write(0, other)).succeeded()
    run().succeeded()
    assert (calls(world, USED) - before, calls(world, NEVER), world.stored("evidence")["kill_count"]) == (1, 1, 1)
    assert len(delivered) == 2  # by both of the runs that raced, and not by the third


@pytest.mark.parametrize("skew", [HOUR, -HOUR])
def test_a_clock_that_is_an_hour_off_or_was_until_just_now(world, skew):
    node = world.nodes["node1"]
    node.skew = skew
    assert (refusing(world.reach("monitor")), world.stored("evidence")["gaps"]) == ([], [])
    world.now += 600
    node.export(APPS[0], UNUSED)
    node.skew = 0
    world.run("collect")
    assert refusing(world) == ["quiet"]
    world.work(1.1)
    assert "moved to enforce" in world.run("promote").said("info")


@pytest.mark.parametrize("skew", [HOUR, -HOUR])
def test_a_job_on_a_node_whose_clock_is_off_is_placed_in_its_true_time(world, skew):
    node = world.reach("observe").nodes["node2"]
    node.skew, began = skew, world.now + 60
    world.now += 600
    ended = {"state": {"terminated": {"finishedAt": stamp(began + 60 + skew)}}}
    status = {"phase": "Succeeded", "startTime": stamp(began + skew), "containerStatuses": [ended]}
    spec = {"nodeName": "node2", "containers": [], "runtimeClassName": "runsc"}
    job = world.add("pods", NAMESPACE, "job", {"app": APPS[0]}, spec=spec, status=status)
    job["metadata"]["creationTimestamp"] = stamp(began)
    node.load_error = lambda policy: "no memory"
    assert "has a gap of 10m (node2" in world.run("collect").said("warning")
    assert world.stored("evidence")["last_blind"] == pytest.approx(began + 60, abs=2)


@pytest.fixture
def export(world, tmp_path):
    """node1's export as real files, read by the real scripts. It is rotated at a given start of one of their tools."""
    log, tools, node = tmp_path / "tetragon.log", tmp_path / "bin", world.nodes["node1"]
    rotation = f'mv "{log}" "{tmp_path}/tetragon-$(date +%s%N).log"; sed "s/@/$$/" "{tmp_path}/next" >"{log}"'
    count = f'n=$(cat "{tools}/left"); echo $((n - 1)) >"{tools}/left"; [ $n != 0 ] || {{ {rotation}; }}'
    scripts = {name: f'{count}; exec {shutil.which(name)} "$@"' for name in ("stat", "md5sum", "tail")}
    scripts |= {"tetra": 'echo "$POLICIES"', "wget": "echo tetragon_observer_ringbuf_events_received_total 1"}
    scripts["date"] = f'[ $1 != +%s ] && exec {shutil.which("date")} "$@"; echo $NOW'
    tools.mkdir()
    for name, script in scripts.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)

    def run(script, _, *arguments):
        variables = {"PATH": f"{tools}:{os.environ['PATH']}", "POLICIES": node.listing(), "NOW": str(int(world.now))}
        done = subprocess.run(
            ["sh", "-c", script, "sh", log, *arguments], env=variables, capture_output=True, check=False
        )
        if done.returncode:
            raise CageError(done.stderr.decode())
        return done.stdout

    class Export:
        path = log

        def add(self, target):
            with log.open("a") as file:
                print(json.dumps(event(APPS[0], target, world.clock())), file=file)

        def rotate(self, after):
            (tmp_path / "next").write_text(json.dumps(event("@", "/a", world.clock(), "elsewhere")) + "\n")
            (tools / "left").write_text(str(after))

        def has_rotated(self):
            left = int((tools / "left").read_text())
            (tools / "left").write_text("-1")
            return left < 0

    node.run = run
    world.run("site").succeeded()
    (tools / "left").write_text("-1")
    (tmp_path / "tetragon-0.log").write_text(json.dumps(event(APPS[0], UNUSED, world.clock())) + "\n")
    Export().add(UNUSED)
    world.run("collect").succeeded()
    return Export()


def test_a_log_rotated_at_each_moment_of_a_read(world, export):
    gaps = world.stored("evidence")["gaps"]
    for after in itertools.count():
        export.add(USED)
        export.rotate(after)
        world.run("collect").succeeded()
        rotated = export.has_rotated()
        world.run("collect").succeeded()
        assert (calls(world, USED), calls(world, UNUSED), world.stored("evidence")["gaps"]) == (after + 1, 2, gaps)
        if not rotated:
            break
        for backup in sorted(export.path.parent.glob("tetragon-*"))[:-1]:
            backup.unlink()
    assert after >= 6


def test_a_live_log_that_is_deleted_is_a_gap_and_its_backups_are_not_read_again(world, export):
    export.add(NEVER)
    export.path.unlink()
    world.now += HOUR
    export.add(USED)
    assert "has a gap of 1h" in world.run("collect").said("warning")
    assert (calls(world, USED), calls(world, UNUSED)) == (1, 2)


@pytest.fixture
def eventful(world):
    """At enforce with an edit at the gate, and something in each part of the evidence."""
    world.reach("enforce").egress = [USED]
    world.run("site").succeeded()
    world.nodes["node1"].rotate(keep=1)
    world.nodes["node1"].export(APPS[0], NEVER, policy="agentcage-enforce-0", action="SIGKILL")
    world.work(1.1)
    return world


@pytest.mark.parametrize("part", ["state", "evidence"])
@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"json": '{"cut": '}, "is damaged"),
        ({"json": "[" * 100_000}, "is damaged"),
        ({"format": "one"}, "is damaged"),
        ({"format": "99"}, "newer release"),
    ],
    ids=["cut", "nested", "no format", "newer"],
)
def test_what_cannot_be_read_is_left_as_it_is_and_rollback_still_works(eventful, part, data, said):
    world, sound = eventful, dict(eventful.config_map(part)["data"])
    world.config_map(part)["data"] |= data
    before = copy.deepcopy(world.objects)
    for what in ("collect", "site", "promote"):
        assert said in world.run(what).said("error")
    assert world.objects == before
    assert ("may not be held" in world.run("rollback").said("error")) == (part == "state")
    world.run("site")
    assert (world.stages(), world.config_map(part)["data"]) == (["observe"], sound | data)
    del world.objects["configmaps", "agentcage", world.config_map(part)["metadata"]["name"]]
    world.now += 6 * HOUR  # until the kill is beyond the lookback
    assert stopped(world.reach("enforce")) == [UNUSED, NEW, NEVER]


def test_a_rollback_without_any_state_deletes_the_policies_and_promises_no_hold(world):
    del world.reach("enforce").objects["configmaps", "agentcage", world.config_map("state")["metadata"]["name"]]
    assert ("not held" in world.run("rollback").succeeded().said("warning"), world.stages()) == (True, ["observe"])


def places(value):
    """Each value in it, as its container and key. Of a list, only the first item."""
    for key in list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("part", ["state", "evidence"])
def test_no_value_of_the_wrong_kind_crashes_a_step(eventful, part):
    world, saved, data, named = eventful, copy.deepcopy(eventful.objects), eventful.stored(part), 0
    for container, key in places(data):
        sound = container[key]
        for container[key] in (None, "x", float("nan"), [[]]):
            world.objects = copy.deepcopy(saved)
            world.config_map(part)["data"]["json"] = json.dumps(data)
            if "is damaged" in world.run("collect").said("error"):
                named += 1
                continue
            for what in (review.run, "promote", "rollback"):
                world.run(what)
            assert stopped(world) == [], (key, container[key])
        container[key] = sound
    assert named > 100


@pytest.mark.parametrize("part", ["state", "evidence"])
def test_a_config_map_without_its_labels_is_found_and_a_copy_of_it_is_not(world, part):
    older = copy.deepcopy(world.reach("observe").config_map(part))
    world.reach("enforce")
    labels, world.config_map(part)["metadata"]["labels"] = world.config_map(part)["metadata"]["labels"], {}
    world.add("configmaps", "agentcage", f"{part}-copy", labels, data=older["data"])
    before = calls(world, USED)
    world.run("site").succeeded()
    world.work(1)
    assert (world.stages(), calls(world, USED)) == (["enforce", "observe"], before + 1)
    assert world.config_map(part)["metadata"]["labels"] == labels


def test_at_the_ceiling_nothing_is_added_and_a_swap_still_fits(world):
    def fill(total):
        for number in range(total - len(world.all(POLICIES))):
            world.add(POLICIES, "elsewhere", f"theirs-{total}-{number}", spec={})

    def fits(method, item):
        assert len(world.all(POLICIES)) <= limits.MOST_POLICIES == 127

    world.reach("enforce").on_write = fits
    fill(126)
    world.egress = [USED, UNUSED, NEW]
    world.run("site").succeeded()
    world.egress = [USED, NEW]
    assert "a node holds 127 pod-scoped policies" in world.run("site").said("error")
    assert (world.stages(), stopped(world), world.stored("state")["intent"]) == (["enforce", "observe"], [NEVER], None)
    del world.objects[POLICIES, "elsewhere", "theirs-126-0"]
    world.run("site").succeeded()
    assert world.stages() == ["enforce", "monitor", "observe"]


def test_a_place_is_kept_for_each_team_to_be_promoted():
    def policy(name):
        return {"kind": "TracingPolicyNamespaced", "metadata": {"name": name}, "spec": {}}

    room, admitted = Room([]), []
    with pytest.raises(CageError, match="one for each of 64 teams to be promoted"):
        for team in map(str, range(200)):
            room.take(policy("agentcage-observe"), team, to_be_promoted=True)
            admitted.append(team)
    for team in admitted:
        room.take(policy("agentcage-monitor-0"), team)
    room.take(policy("agentcage-enforce-0"), "0", leaving=[policy("agentcage-monitor-0")])
    assert len(admitted) == 63


@pytest.mark.parametrize(("theirs", "actions"), [(34, {"Override", "Sigkill"}), (35, {"Sigkill"})])
def test_each_entry_of_a_hook_takes_an_override_place_and_a_swap_still_fits(world, theirs, actions):
    entry = {"call": "security_socket_connect", "selectors": [{"matchActions": [{"action": "Override"}]}]}
    world.add(POLICIES, "elsewhere", "theirs", spec={"kprobes": [entry] * theirs})
    world.ports = {USED: 443, UNUSED: 22, NEW: 5432}
    world.egress = [USED, UNUSED, NEW]
    world.reach("enforce").egress.append(NEVER)
    assert [line.split()[0] for line in world.run("site").succeeded().written] == ["created", "deleted"]
    assert list(map(limits.actions_of, world.all(POLICIES, "agentcage-enforce"))) == [actions]


def test_a_stage_is_timed_from_when_its_policy_has_loaded(world):
    def slowly(method, item):
        world.now += 20 * (item["kind"] != "ConfigMap" and method == "POST")
        loaded[item["metadata"]["name"].split("-")[1]] = world.now

    loaded, world.on_write = {}, slowly
    state = world.reach("monitor").stored("state")
    assert state["observed_since"] >= min(state["paths_since"].values()) >= loaded["observe"]
    assert state["monitored_since"] >= loaded["monitor"]


def test_time_in_which_the_monitoring_policy_is_not_loaded_does_not_count(world):
    world.reach("observe").run("promote").succeeded()
    world.nodes["node1"].load_error = lambda policy: "monitor" in policy["metadata"]["name"] and "no memory"
    world.work(2.1)
    world.nodes["node1"].load_error = lambda policy: None
    world.work(2.1)  # it may have loaded only just now
    assert "monitored for 0s of 1h" in world.run("promote").said("error")


def test_a_young_node_whose_sensor_does_not_answer_gives_its_own_error(world):
    for name, node in world.reach("observe").nodes.items():
        node.answers = False
        world.objects["nodes", None, name]["metadata"]["creationTimestamp"] = stamp(world.now - 60)
    for app in APPS:
        del world.objects["pods", NAMESPACE, app]
    assert "sensor: node1: exec got the answer 500" in world.run("promote").said("error")


def test_at_enforce_a_sensor_that_is_down_or_was_is_reported_as_nothing_enforced(world):
    status = world.reach("enforce").objects["pods", "kube-system", "node1"]["status"]["containerStatuses"][0]
    status["state"] = {"waiting": {}}
    world.now += 360
    assert "the team's policy is not enforced on node1: Tetragon is not running there" in world.run("collect").said(
        "warning"
    )
    status["state"] = {"running": {"startedAt": stamp(world.now - 10)}}
    assert "nothing may have been enforced on node1 for up to 12m" in world.work(0.1).said("warning")
    assert world.stored("evidence")["last_unenforced"] > world.now - 1
    assert world.work(0.1).said("warning") == ""


@pytest.mark.parametrize(
    "setting",
    [
        {"export-denylist": '{"binary_regex": ["/git"]}'},
        {"export-allowlist": '{"namespace": ["another"]}'},
        {"field-filters": '{"fields": "args", "action": "EXCLUDE"}'},
        {"metrics-server": ""},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_filter_that_may_hide_work_holds_the_gate_until_a_whole_window_without_it(world, setting):
    world.reach("observe").settings.update(setting)
    assert refusing(world) == ["visibility"]
    assert "holds the gate" in world.work(0.1).said("warning")
    world.settings.update(dict.fromkeys(setting, "") | {"metrics-server": ":2112"})
    world.work(1)
    assert refusing(world) == ["visibility"]
    world.work(1.1)
    assert refusing(world) == []


@pytest.mark.parametrize(("count", "down_at"), [(120, None), (120, 0), (120, 1), (2000, None), (2000, 0)])
def test_each_kill_is_posted_or_if_it_can_be_neither_posted_nor_stored_counted(world, count, down_at):
    posted, not_kept, posts = [], [], itertools.count()

    def notify(team, kills, more):
        if next(posts) == down_at:
            raise CageError("the webhook failed")
        posted.extend(kill.to_data()["path"] for kill in kills)
        not_kept.append(more)

    node = world.reach("enforce").nodes["node1"]
    for number in range(count):
        node.export(APPS[0], f"/work/.ssh/{number}", policy="agentcage-enforce-0", action="SIGKILL")
    errors = [world.run(lambda rollout: collect.run(rollout, notify)).said("error") for _ in range(3)]
    assert errors == ["" if down_at is None else "a: the webhook failed", "", ""]
    assert (len(set(posted)) + sum(not_kept), len(set(posted))) == (count, len(posted))
    assert bool(sum(not_kept)) == ((count, down_at) == (2000, 0))
    assert (len(world.stored("evidence")["kills"]), world.stored("evidence")["backlog"]) == (50, [])


def test_an_edit_of_the_observer_that_does_not_load_is_undone(world):
    specs, state = [policy["spec"] for policy in world.reach("enforce").all(POLICIES)], world.stored("state")
    world.section["secret_paths"] = ["/work/new/"]
    world.nodes["node2"].load_error = lambda policy: "/work/new/" in json.dumps(policy) and "no memory"
    assert "didn't load, and the old one is back" in world.run("site").said("error")
    assert ([policy["spec"] for policy in world.all(POLICIES)], world.stored("state")) == (specs, state)
    world.nodes["node2"].load_error = lambda policy: None
    world.run("site").succeeded()
    assert world.stages() == ["enforce", "monitor", "observe"]


@pytest.mark.parametrize("on_violation", ["kill", "deny"])
def test_a_node_that_cannot_load_override(world, on_violation):
    world.section["on_violation"] = on_violation
    error = "override action not supported: kernel is missing fmod_ret"
    world.reach("monitor").nodes["node2"].load_error = lambda policy: "Override" in json.dumps(policy) and error
    result = world.run("promote")
    if on_violation == "kill":
        assert "Sigkill alone" in result.succeeded().said("warning")
        assert [limits.actions_of(policy) for policy in world.all(POLICIES)] == [{"Sigkill"}, {"Post"}]
        assert world.run("site").succeeded().written == []
    else:
        assert ("deny needs Override" in result.said("error"), world.stages()) == (True, ["monitor", "observe"])


def test_only_tetragons_own_reason_makes_a_team_give_up_override(world):
    node = world.reach("monitor").nodes["node2"]
    node.load_error = lambda policy: "Override" in json.dumps(policy) and "no memory"
    world.nodes["override-pool"] = world.nodes.pop("node2")
    world.objects["nodes", None, "node2"]["metadata"]["name"] = "override-pool"
    world.objects["pods", "kube-system", "node2"]["spec"]["nodeName"] = "override-pool"
    assert "the new one can't load: override-pool: " in world.run("promote").said("error")
    assert world.stages() == ["monitor", "observe"]
