"""An API server, two nodes and their sensors in memory, for tests that run the gate's steps thousands of times."""

import datetime
import functools
import hashlib
import itertools
import json
import threading

from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.gate import sensor
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.rollout.rollout import Rollout
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import collect, rollback, tracing_policy
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps.tracing_policy import GateOptions
from ansible_collections.agentcage.fleet.plugins.module_utils._kube.api import Api, ApiError
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import objects
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.objects import dig, labels_of, matches
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon.verdict import matching, verdict

from tests.harness import Result
from tests.policies import valid

T0, HOUR = 1_800_000_000, 3600
NAMESPACE, POLICIES = "agents", objects.TRACING_POLICY.plural
APPS = ("ai-agent", "other")
GATE = {"observe_for": "2h", "monitor_for": "1h", "quiet_for": "1h", "lookback": "6h", "max_gap": "60%"}
_SERVED = [{"name": name} for name in ("namespaces", "nodes", "pods", "daemonsets", "runtimeclasses", POLICIES)]


class Killed(BaseException):
    """The controller's process is gone: no handler of its own gets to send anything."""


@functools.cache
def _policy(team):
    return valid({"cage_only": "a"}, a=json.loads(team))


def stamp(time):
    return datetime.datetime.fromtimestamp(time, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def event(app, target, time=T0, namespace=NAMESPACE, policy="agentcage-observe", action="POST"):
    """A pod opens a path, or connects to an address."""
    pod = {"namespace": namespace, "name": app, "pod_labels": {"app": app}}
    sock = {"sock_arg": {"family": "AF_INET", "protocol": "IPPROTO_TCP"}}
    if target.startswith("/"):
        hook, arguments = "security_file_open", [{"file_arg": {"path": target}}]
    else:
        hook = "security_socket_connect"
        arguments = [sock, {"sockaddr_arg": {"family": "AF_INET", "addr": target, "port": 443}}]
    call = {"function_name": hook, "args": arguments, "policy_name": policy, "action": f"KPROBE_ACTION_{action}"}
    return {"process_kprobe": {"process": {"binary": "/bin/a", "pod": pod}, **call}, "time": stamp(time)}


def posts(policy, app, target):
    selected = matches(policy["spec"]["podSelector"]["matchLabels"], {"app": app})
    return selected and any(matching(policy, event(app, target)["process_kprobe"]))


class Node:
    def __init__(self, cluster):
        self.cluster, self.files = cluster, [bytearray()]
        self.skew, self.answers = 0, True
        self.load_error = lambda policy: None
        self.noise()

    def export(self, app, target, **details):
        line = json.dumps(event(app, target, self.cluster.clock() + self.skew, **details))
        self.files[-1] += line.encode() + b"\n"

    def noise(self):
        self.export("a", "/a", namespace="elsewhere")

    def rotate(self, keep=5):
        self.files = [*self.files, bytearray()][-keep:]
        self.noise()

    def listing(self):
        def entry(policy):
            error, metadata = self.load_error(policy), policy["metadata"]
            state = {"state": "TP_STATE_LOAD_ERROR", "error": error} if error else {"state": "TP_STATE_ENABLED"}
            return {
                "name": metadata["name"],
                "namespace": metadata["namespace"],
                "id": metadata["resourceVersion"],
            } | state

        return json.dumps({"policies": list(map(entry, self.cluster.all(POLICIES)))})

    def run(self, script, *arguments):
        if not self.answers:
            raise CageError("exec got the answer 500")
        files = {hashlib.sha256(file.partition(b"\n")[0]).hexdigest()[:16]: file for file in self.files}
        if script == sensor._READ:
            _, identity, start, length, _ = arguments
            return bytes(files[identity][int(start) :][: int(length)])
        lines = [self.listing(), f"@clock {int(self.cluster.clock() + self.skew)}"]
        lines += [f"@file 1 {identity} {len(file)}" for identity, file in files.items()]
        return "\n".join([*lines, "tetragon_observer_ringbuf_events_received_total 1\n"]).encode()


class Connection(Api):
    """One controller's. `before(method, path)` and `after(method, path)` may fail its requests, or do anything else."""

    server, timeout = "memory", 1

    def __init__(self, cluster, before=None, after=None):
        self.cluster, self.before, self.after, self.dead = cluster, before, after, False

    def request(self, method, path, body=None, query=None, accept=None):
        dry = (query or {}).get("dryRun")
        try:
            if self.dead:
                raise Killed
            if self.before and not dry:
                self.before(method, path)
            with self.cluster.lock:
                answer = json.dumps(body if dry else self.cluster.answer(method, path, body, query or {}))
            if self.after and not dry:
                self.after(method, path)
        except Killed:
            self.dead = True
            raise
        return json.loads(answer)


def stream(api, pod, container, command, rights):
    """In the place of execute.stream."""
    with api.cluster.lock:
        answer = api.cluster.nodes[pod["spec"]["nodeName"]].run(command[2], *command[4:])
    yield answer


class Cluster:
    """It has the team a, whose pods run on node1. `egress` and `section` are its inventory."""

    def __init__(self):
        self.now, self.lock, self.versions, self.objects = T0, threading.RLock(), itertools.count(1), {}
        self.on_write = lambda method, item: None
        self.egress, self.section, self.gate = ["192.0.2.1", "192.0.2.2"], {"stage": "enforce"}, dict(GATE)
        self.ports = {}  # of an address in `egress`; all if it has none here
        self.nodes = {name: Node(self) for name in ("node1", "node2")}
        self.add("namespaces", None, NAMESPACE)
        self.add(
            "daemonsets", "kube-system", "tetragon", spec={"template": {"spec": {"containers": [{"name": "tetragon"}]}}}
        )
        self.settings = {"export-filename": "/var/log/tetragon/tetragon.log", "metrics-server": ":2112"}
        self.add("configmaps", "kube-system", "tetragon-config", data=self.settings)
        for name in self.nodes:
            running = [{"name": "tetragon", "state": {"running": {"startedAt": stamp(T0 - 9 * HOUR)}}}]
            self.add("nodes", None, name, status={"nodeInfo": {"kernelVersion": "6.1"}})
            self.add("pods", "kube-system", name, spec={"nodeName": name}, status={"containerStatuses": running})
        for app in APPS:
            self.add("pods", NAMESPACE, app, {"app": app}, spec={"nodeName": "node1", "containers": []})

    def clock(self):
        self.now += 0.0001
        return self.now

    def add(self, plural, namespace, name, labels=None, **body):
        metadata = {"name": name, "namespace": namespace, "labels": labels or {}, "uid": name, "resourceVersion": "0"}
        metadata["creationTimestamp"] = stamp(T0 - 9 * HOUR)
        self.objects[plural, namespace, name] = {"metadata": metadata, **body}
        return self.objects[plural, namespace, name]

    def all(self, plural, start=""):
        with self.lock:
            return [item for key, item in sorted(self.objects.items()) if key[0] == plural and key[2].startswith(start)]

    def answer(self, method, path, body, query):
        words = path.split("/")[3 if path.startswith("/api/") else 4 :]
        if not words:
            return {"resources": _SERVED}
        namespace, words = (words[1], words[2:]) if len(words) > 2 else (None, words)
        plural, name = words[0], dig(body, "metadata", "name") if method == "POST" else "".join(words[1:])
        if not name:
            labels = dict(term.split("=") for term in (query.get("labelSelector") or "").split(",") if term)
            here = (item for item in self.all(plural) if namespace in (None, item["metadata"]["namespace"]))
            return {"items": [item for item in here if matches(labels, labels_of(item))]}
        key = (plural, namespace, name)
        live = self.objects.get(key)
        if not live and method != "POST":
            raise ApiError(404, "not found")
        if method == "GET":
            return live
        expected = body.get("preconditions") or {"resourceVersion": body["metadata"].get("resourceVersion")}
        if live and not matches(expected, live["metadata"]):
            raise ApiError(409, "conflict")
        if method == "DELETE":
            item = self.objects.pop(key)
        else:
            item, version = json.loads(json.dumps(body)), str(next(self.versions))
            item["metadata"].update(resourceVersion=version, uid=dig(live, "metadata", "uid") or version)
            self.objects[key] = item
        self.on_write(method, item)
        return item

    def run(self, what, *, approved=(), egress=None, **hooks):
        """Runs site, promote without its collection, collect, rollback, or any other step."""
        section = {"namespace": NAMESPACE, **self.section, "gate": self.gate}
        entries = [
            {"cidr": address, **({"ports": self.ports[address]} if self.ports.get(address) else {})}
            for address in egress or self.egress
        ]
        team = {"egress": entries, "cluster": section}
        policy = _policy(json.dumps(team))
        rollout = Rollout(Connection(self, **hooks), policy, check_mode=False, clock=self.clock)
        if what in ("site", "promote"):
            self.stepped = []
            request = GateOptions(
                promote=what == "promote", approved=approved, load_timeout=0, on_step=self.stepped.append
            )
            self.returned = tracing_policy.run(rollout, request)
        else:
            self.returned = {"collect": collect.run, "rollback": rollback.run}.get(what, what)(rollout)
        return Result(list(rollout.writer.changes), list(rollout.notes))

    def work(self, hours, target="192.0.2.1"):
        """The agent makes a call, and the evidence is collected some hours later."""
        self.nodes["node1"].export(APPS[0], target)
        self.now += hours * HOUR
        return self.run("collect").succeeded()

    def reach(self, stage):
        """With the gate open for the step after."""
        self.run("site").succeeded()
        self.run("collect").succeeded()
        for _ in range(("observe", "monitor", "enforce").index(stage)):
            self.work(2.1)
            self.run("promote").succeeded()
        self.work(2.1)
        return self

    def stages(self):
        return [policy["metadata"]["name"].split("-")[1] for policy in self.all(POLICIES, "agentcage-")]

    def stops(self, target):
        return any(verdict(policy, event(APPS[0], target)) != "allow" for policy in self.all(POLICIES, "agentcage-"))

    def config_map(self, part):
        return next(iter(self.all("configmaps", part)), None)

    def stored(self, part):
        return json.loads(self.config_map(part)["data"]["json"])
