"""Reads every node's export, side by side, for the teams whose events come from there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..._base.errors import CageError, Message
from ..._base.times import span
from ..._base.words import some
from ..._evidence import nodes
from ..._evidence.cursors import NodeCursor
from ..._evidence.nodes import NodeRead
from ..._evidence.watch import Watch
from ..gate.sensor import Sensor
from ..rollout.rollout import Rollout

_DAY = 86400


@dataclass(frozen=True)
class ClusterRead:
    size: int = 0  # in bytes
    collect_every: float | None = None  # seconds, so that no export is rotated away unread
    skews: dict[str, float] = field(default_factory=dict)  # each node's clock less the controller's


def _last_read(node: str, watches: Sequence[Watch]) -> float:
    """By the team that is furthest behind; 0 if one has never read this node."""
    return min((watch.evidence.cursors.get(node) or NodeCursor()).read_at for watch in watches)


def _note_failures(rollout: Rollout, reads: Mapping[str, NodeRead]) -> None:
    errors = {node: read.error for node, read in reads.items() if read.error}
    if errors:
        what = some(f"{node}: {error.what}" for node, error in errors.items())
        fixes = "; ".join(dict.fromkeys(error.fix for error in errors.values() if error.fix))
        message = Message(f"events were not read from {what}", fixes or "run ansible-playbook collect.yml again")
        rollout.note("error" if len(errors) == len(reads) else "warning", str(message))


def read_all(rollout: Rollout, sensor: Sensor, watches: Sequence[Watch]) -> ClusterRead:
    if not sensor.is_installed or not sensor.nodes:
        raise CageError("no node runs Tetragon, so nothing was collected", "install it, or set cluster.evidence.files")

    def read(node: str) -> NodeRead:
        state = sensor.ask(node, with_files=True)
        return nodes.collect(state, watches, partial(sensor.read, state), rollout.clock())

    now, last_reads = rollout.clock(), {node: _last_read(node, watches) for node in sensor.nodes}
    reads = dict(zip(sensor.nodes, rollout.progress.over("nodes", read, sensor.nodes)))
    for watch in watches:
        watch.close(sensor.nodes, now)
    _note_failures(rollout, reads)

    # A node's export lasts for its capacity over its rate. Collecting twice in that time leaves a margin.
    measured = [node for node in reads if reads[node].size and last_reads[node]]
    every = min((sensor.capacity * (now - last_reads[node]) / reads[node].size / 2 for node in measured), default=None)
    if every is not None and every < _DAY:
        rollout.note("info", f"at the busiest node's rate, collect at least every {span(every)}")
    return ClusterRead(sum(r.size for r in reads.values()), every, {node: r.skew for node, r in reads.items()})
