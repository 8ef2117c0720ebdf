"""Asks each node's Tetragon. Kubernetes shows nothing of whether a policy has loaded."""

from __future__ import annotations

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..._base.errors import CageError, Message
from ..._base.once import once
from ..._evidence.calls import seconds
from ..._evidence.node_state import JOINING, ExportFile, NodeState
from ..._kube import execute
from ..._kube.api import in_parallel
from ..._manifests import objects
from ..._manifests.objects import Object, dig, name_of, namespace_of
from ..rollout.view import ClusterView, version_of
from . import lzop

_DEFAULT_EXPORT = "/var/run/cilium/tetragon/tetragon.log"
# A file is known by its first line, which rotation doesn't change. Backups sort by the time in their names.
# The live file is opened before they are listed, so one that is rotated meanwhile is met twice and never missed.
_EACH_FILE = (
    'exec 4</dev/null; [ ! -f "$1" ] || exec 4<"$1"; for file in "${1%.*}"-*."${1##*.}" /proc/$$/fd/4; do '
    '[ -f "$file" ] || continue; exec 3<"$file"; open=/proc/$$/fd/3; '
)
_IDENTITY = "$(head -n 1 $open | md5sum | cut -c1-16)"
_LIST = "tetra tracingpolicy list -o json"
_PROBE = (
    f"set -e; {_LIST}; echo; echo @clock $(date +%s); ! command -v lzop >/dev/null || echo @lzop; "
    f"{_EACH_FILE} echo @file $(head -n 1 $open | wc -l) {_IDENTITY} $(stat -L -c %s $open); done; "
    'ls "${1%.*}"-*.gz 2>/dev/null | sed "s/^/@compressed /"; '
    # Some builds of BusyBox crash on wget's own option for a timeout.
    'timeout 20 wget -q -Y off -O - "http://$2/metrics" 2>/dev/null | grep _total || true'
)
# BusyBox's tail and head copy a byte at a time, and take 13 times as long as its dd.
_READ = (
    f'{_EACH_FILE} [ {_IDENTITY} = "$2" ] || continue; '
    'dd if=$open bs=256k iflag=skip_bytes,count_bytes skip="$3" count="$4" | $5; exit; done; '
    "echo the file was rotated away >&2; exit 1"
)
_SEARCH = f'{_EACH_FILE} grep -F "$2" $open | grep -F "$3" | cut -c1; done'
_RIGHTS = "bind the role agentcage-sensor of docs/rbac.yml"
_LOST = r"observer_ringbuf_(?:queue_)?events_lost|notify_overflowed_events|missed_prog_probes|bpf_missed_events"


def _total(metrics: str, names: str) -> float:
    return sum(map(float, re.findall(rf"^tetragon_(?:{names})_total(?:{{.*}})? (\S+)$", metrics, re.MULTILINE)))


def hosts_of(pods: Iterable[Object]) -> set[str]:
    return {pod["spec"].get("nodeName") for pod in pods if objects.is_running(pod)}


def _takes_pods(node: Object) -> bool:
    """Cordoned, unready and dedicated nodes all bear a taint."""
    taints = dig(node, "spec", "taints") or ()
    return not dig(node, "spec", "unschedulable") and all(taint["effect"] == "PreferNoSchedule" for taint in taints)


class Sensor:
    """Any thread may ask it anything."""

    def __init__(self, view: ClusterView, clock: Callable[[], float]) -> None:
        self.view, self.clock = view, clock
        self.nodes = {name_of(node): node for node in view.all(objects.NODE)}
        self.settings = view.tetragon_settings or {}
        self._lock, self._asked = threading.Lock(), float("-inf")
        self._states: dict[str, NodeState] = {}

    @once
    def _pods(self) -> dict[str, Object]:
        daemon_set = self.view.tetragon
        if not daemon_set:
            return {}
        labels = ",".join(map("=".join, (dig(daemon_set, "spec", "selector", "matchLabels") or {}).items()))
        listed = self.view.api.list(objects.POD, namespace_of(daemon_set), labels=labels)
        return {pod["spec"].get("nodeName"): pod for pod in listed if "deletionTimestamp" not in pod["metadata"]}

    @property
    def is_installed(self) -> bool:
        return bool(self.view.tetragon)

    @property
    def capacity(self) -> int:
        """The bytes of events that a node keeps."""
        size, backups = (self.settings.get(f"export-file-max-{name}", "") for name in ("size-mb", "backups"))
        return (int(size) if size.isdigit() else 10) * (int(backups) if backups.isdigit() else 5) * 2**20

    def _run(self, node: str, script: str, *arguments: object) -> Iterator[bytes]:
        export = self.settings.get("export-filename") or _DEFAULT_EXPORT
        command = ["sh", "-c", script, "sh", export, *map(str, arguments)]
        return execute.stream(self.view.api, self._pods[node], "tetragon", command, _RIGHTS)

    def has_event(self, node: str, word: str, policy: str) -> bool:
        """Whether a policy has posted an event with this word in it."""
        if node not in self._pods:
            return False
        return bool(b"".join(self._run(node, _SEARCH, word, f'"policy_name":"{policy}"')).strip())

    def read(self, node: NodeState, identity: str, offset: int, length: int) -> Iterator[bytes]:
        if node.has_lzop and lzop.HAS_LIBRARY:
            return lzop.unpack(self._run(node.name, _READ, identity, offset, length, lzop.COMMAND))
        return self._run(node.name, _READ, identity, offset, length, "cat")

    def ask(self, name: str, *, with_files: bool = False) -> NodeState:
        state = NodeState(name, seconds(self.nodes[name]["metadata"]["creationTimestamp"]))
        statuses = dig(self._pods.get(name), "status", "containerStatuses") or ()
        status: Object = next((status for status in statuses if status["name"] == "tetragon"), {})
        started, state.restarts = dig(status, "state", "running", "startedAt"), status.get("restartCount", 0)
        if not started:
            state.error = Message("Tetragon is not running there", "see why, with kubectl describe on its pod")
            return state
        port = self.settings.get("metrics-server", ":2112")
        try:
            text = b"".join(
                self._run(name, _PROBE if with_files else _LIST, f"localhost{port}" if port.startswith(":") else port)
            ).decode(errors="replace")
            listed = json.JSONDecoder().raw_decode(text.lstrip())[0].get("policies", ())
            state.policies = {(policy.get("namespace", ""), policy["name"]): policy for policy in listed}
        except CageError as error:
            state.error, state.unasked = error.message, True
            return state
        except (AttributeError, KeyError, ValueError):
            fix = f"see what '{_LIST}' prints in Tetragon's pod"
            state.error, state.unasked = Message("Tetragon's list of policies can't be read", fix), True
            return state
        if with_files:
            self._note_files(state, text)
        state.instance, state.started = started, seconds(started) - state.skew
        return state

    def _note_files(self, state: NodeState, text: str) -> None:
        skew = float(re.findall(r"^@clock ([0-9]+)$", text, re.MULTILINE)[0]) - self.clock()
        state.skew = skew if abs(skew) > 5 else 0  # less than that is the time that the answer took
        found = re.findall(r"^@file ([01]) (\w+) ([0-9]+)$", text, re.MULTILINE)
        sizes = {identity: int(size) for lines, identity, size in found if lines == "1"}
        state.files = [ExportFile(identity, size) for identity, size in sizes.items()]
        state.has_lzop = "\n@lzop\n" in text
        if not found:
            state.error = Message("Tetragon has no export file there", "set tetragon.exportFilename")
        elif "\n@compressed " in text:
            state.error = Message("Tetragon compresses its rotated files", "set tetragon.exportFileCompress=false")
        if "ringbuf_events_received_total" in text:
            state.counters = (_total(text, _LOST), _total(text, "observer_ringbuf_events_received"))

    def states(self, not_before: float = float("-inf")) -> dict[str, NodeState]:
        """Each node's policies, asked for after a monotonic time. Teams that wait together share one round."""
        with self._lock:
            if self._asked <= not_before:
                self._asked = time.monotonic()
                self._states = dict(zip(self.nodes, in_parallel(self.ask, self.nodes)))
            return self._states

    def relevant(self, pods: Iterable[Object]) -> list[str]:
        """The nodes that run these pods or may. One that has just joined gets time to start its sensor."""
        hosting = hosts_of(pods)

        def settled(name: str) -> bool:
            state = self.states()[name]
            return not state.error or self.clock() - state.created > JOINING

        return [name for name, node in self.nodes.items() if name in hosting or (_takes_pods(node) and settled(name))]

    def faults(
        self, nodes: Sequence[str], namespace: str, names: Iterable[str], not_before: float = float("-inf")
    ) -> list[str]:
        if not self.is_installed:
            return ["Tetragon's DaemonSet was not found"]
        states = self.states(not_before)
        if not nodes:
            errors = [f"{node}: {state.error}" for node, state in states.items() if state.error]
            return errors or ["no node can run the team's pods" if states else "the cluster has no nodes"]
        found = ((node, states[node].error or states[node].fault(namespace, name)) for name in names for node in nodes)
        return list(dict.fromkeys(f"{node}: {fault}" for node, fault in found if fault))

    def old_kernels(self, nodes: Sequence[str]) -> list[str]:
        kernels = {name: dig(self.nodes[name], "status", "nodeInfo", "kernelVersion") or "unknown" for name in nodes}
        return [
            f"{name} has the kernel {text}, and Tetragon needs 5.10 or newer"
            for name, text in kernels.items()
            if (version_of(text) or (0, 0)) < (5, 10)
        ]
