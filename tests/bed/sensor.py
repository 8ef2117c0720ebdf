"""A DaemonSet in Tetragon's place, read through the real `exec`. It loads nothing into a kernel.

Its `tetra` and its metrics give the real sensor's recorded answers for the cluster's policies.
Its export holds what a test puts there.
"""

from __future__ import annotations

import json
import re
import threading
import time

from . import recording
from .control_plane import ControlPlane
from .node import IMAGE

LOG = "tetragon.log"


class Sensor:
    def __init__(self, cluster: ControlPlane, nodes: list[str]) -> None:
        self.cluster, self.nodes = cluster, nodes
        self.machine = cluster.nodes
        self._errors: dict[tuple[str, str], str] = {}
        (self._answers,) = recording.rows("sensor/answers")
        self._shown: dict[str, str] = {}
        self._lock, self._stopped = threading.Lock(), threading.Event()

    def run(self, node: str, script: str, send: str = "") -> None:
        self.machine.run(f"cd /srv/sensor/{node} && {script}", send=send)

    def start(self) -> Sensor:
        for node in self.nodes:
            self.run(
                node, f"mkdir bin && : >{LOG} && cat >bin/tetra && chmod +x bin/tetra", "#!/bin/sh\ncat /sensor/list\n"
            )
            self.lose_events(node, 0)
        self.sync()
        labels = {"app.kubernetes.io/name": "tetragon"}
        container = {
            "name": "tetragon",
            "image": IMAGE,
            "command": ["sh", "-c", "httpd -p 127.0.0.1:2112 -h /sensor; trap exit TERM; sleep 86400 & wait"],
            "env": [{"name": "PATH", "value": "/bin:/sensor/bin"}],
            "volumeMounts": [{"name": "sensor", "mountPath": "/sensor"}],
        }
        pod = {"containers": [container], "volumes": [{"name": "sensor", "hostPath": {"path": "/run/sensor"}}]}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        where = {"namespace": "kube-system"}
        settings = {
            "export-filename": f"/sensor/{LOG}",
            "metrics-server": "127.0.0.1:2112",
            "export-denylist": '{"health_check":true}',
        }
        self.cluster.apply(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": "tetragon-config", **where},
                "data": settings,
            },
            {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "tetragon", **where}, "spec": spec},
        )
        self.wait()
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def wait(self) -> None:
        self.cluster.kubectl("rollout", "status", "-n", "kube-system", "daemonset/tetragon", "--timeout=120s")

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()

    def _follow(self) -> None:
        while not self._stopped.wait(0.5):
            self.sync()

    def sync(self) -> None:
        with self._lock:
            if self._stopped.is_set():
                return
            policies = json.loads(self.cluster.fetch("/apis/cilium.io/v1alpha1/tracingpoliciesnamespaced"))["items"]
            names = ["{namespace}/{name}".format_map(policy["metadata"]) for policy in policies]
            for node in self.nodes:
                text = json.dumps({"policies": [self._entry(node, name) for name in names]} if names else {})
                if self._shown.get(node) != text:
                    self.run(node, "cat >list.new && mv list.new list", text)
                    self._shown[node] = text

    def _entry(self, node: str, path: str) -> dict:
        namespace, name = path.split("/")
        error = next(
            (text for (where, start), text in self._errors.items() if where == node and path.startswith(start)), None
        )
        if error:
            return {"name": name, "namespace": namespace, "state": "TP_STATE_LOAD_ERROR", "error": error}
        recorded = self._answers["policies"]["TP_MODE_ENFORCE" if "enforce" in name else "TP_MODE_MONITOR_ONLY"]
        return {**recorded, "name": name, "namespace": namespace}

    def fail_to_load(self, node: str, start: str, error: str | None) -> None:
        """For the policies whose namespace/name starts so. None ends the fault."""
        self._errors = {key: text for key, text in {**self._errors, (node, start): error}.items() if text}
        self.sync()

    def export(self, node: str, lines: str) -> None:
        self.run(node, f"cat >>{LOG}", lines)

    def rotate(self, node: str) -> None:
        self.run(
            node, f"mv {LOG} tetragon-{time.strftime('%Y-%m-%dT%H-%M-%S')}.{time.time_ns() % 10**9:09}.log && : >{LOG}"
        )

    def lose_events(self, node: str, lost: int) -> None:
        metrics = re.sub(r"(?<=ringbuf_events_lost_total )0", str(lost), self._answers["metrics"])
        self.run(node, "cat >metrics", metrics)
