"""Folds each gateway's log into its team's record of names. It needs neither Tetragon nor a valid policy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..._base.commands import command
from ..._base.errors import Message
from ..._base.tally import Call, Unrecorded
from ..._base.times import moment
from ..._base.words import some
from ..._evidence.calls import seconds
from ..._gate.names import addresses_of
from ..._gateway.log import GatewayRecord, StoppedCall, lines_in
from ..._gateway.manifests import REPLICAS
from ..._kube.api import ApiError, Refusal
from ..._manifests import objects
from ..._manifests.objects import Object, dig, name_of
from ..._manifests.quarantine import log_in
from ..._policy.cluster import gateway_namespace
from ..._record.ocsf import EventSource
from ..._record.outbox import Outbox
from ..gate import store
from ..gate.outboxes import ClusterOutboxes
from ..rollout import live_gateway
from ..rollout.live_gateway import RIGHTS, LiveGateway, status_of
from ..rollout.rollout import Rollout
from ..rollout.writer import Change

_STARTS_WITHIN = 60  # seconds, from a namespace's creation to its first pods'


class _Container(NamedTuple):
    """One life of a pod's Envoy. The kubelet keeps the log of the present one, and of the one before."""

    pod: Object
    restarts: int
    started: float
    is_previous: bool

    @property
    def key(self) -> str:
        return f"{self.pod['metadata']['uid']}/{self.restarts}"


def _containers(pod: Object) -> Iterator[_Container]:
    status = status_of(pod)
    now = dig(status, "state", "running") or dig(status, "state", "terminated")
    before, restarts = dig(status, "lastState", "terminated"), status.get("restartCount", 0)
    if before and before.get("startedAt"):
        yield _Container(pod, restarts - bool(now), seconds(before["startedAt"]), is_previous=True)
    if now and now.get("startedAt"):
        yield _Container(pod, restarts, seconds(now["startedAt"]), is_previous=False)


def _pod_at(pods: Sequence[Object], address: str, time: float) -> str:
    """Its address, for a pod that has gone. Another may have that address by now."""
    made = {name_of(pod): seconds(pod["metadata"]["creationTimestamp"]) for pod in pods if address in addresses_of(pod)}
    return max((name for name, at in made.items() if at <= time), key=made.__getitem__, default=address)


class _TeamsLog:
    def __init__(
        self, rollout: Rollout, team: str, namespaces: Sequence[Object], outboxes: ClusterOutboxes | None
    ) -> None:
        self.outboxes, self.stopped = outboxes, list[StoppedCall]()
        self.rollout, self.team, self.api = rollout, team, rollout.view.api
        self.gateways = [LiveGateway(self.api, name_of(item)) for item in namespaces]
        self.store = store.names(self.api, rollout.policy.fleet, check_mode=rollout.check_mode)
        self.stored = self.store.get(team)
        self.record = self.stored.read() or GatewayRecord()
        self.since = self.record.tally.through or min(
            seconds(item["metadata"]["creationTimestamp"]) for item in namespaces
        )

    def _warn(self, what: str, fix: str) -> None:
        self.rollout.note("warning", Message(what, fix), self.team)

    def _read(self, live: LiveGateway, container: _Container, pods: Sequence[Object]) -> None:
        cursor, known = self.record.cursors.get(container.key), dict[tuple[str, int], str]()

        def pod_at(address: str, time: float) -> str:
            key = (address, int(time))
            return known.get(key) or known.setdefault(key, _pod_at(pods, address, time))

        try:
            log = live.log(container.pod, since=seconds(cursor) if cursor else None, previous=container.is_previous)
        except ApiError as error:
            fix = RIGHTS if error.refusal is Refusal.NO_RIGHTS else f"run {command('collect', self.team)} again"
            self._warn(f"the log of the gateway's pod {name_of(container.pod)} was not read: {error.what}", fix)
            self.record.note_unread(container.key, container.started, self.rollout.clock())
        else:
            self.stopped += self.record.fold(container.key, container.started, lines_in(log), pod_at)

    def collect(self) -> None:
        rollout, record = self.rollout, self.record
        before, known_gaps = (
            Counter({call: use.count for call, use in record.tally.rows.items()}),
            list(record.tally.gaps),
        )
        known = set(record.cursors)
        record.forget_unread()
        present: list[_Container] = []
        for live in self.gateways:
            served = [name for name in rollout.view.namespaces if gateway_namespace(name) == live.namespace]
            pods = [pod for name in served for pod in self.api.list(objects.POD, name)]
            for container in (container for pod in live.pods() for container in _containers(pod)):
                self._read(live, container, pods)
                present.append(container)
        last_start = max((own.started for own in present if own.key not in known), default=self.since)
        # With a cursor for every pod, one that has gone is missed by `close`. Without, any may have come and gone.
        if len({key.partition("/")[0] for key in known}) < REPLICAS and last_start - self.since > _STARTS_WITHIN:
            record.note_gap(self.since, last_start, "not_started")
        record.close((container.key for container in present), rollout.clock())
        if self.outboxes and (self.stopped or record.tally.gaps != known_gaps):
            self.outboxes.post(self.team, partial(self._add_news, known_gaps))
        try:
            self.store.save(self.stored, record)
        except store.Overtaken:
            rollout.note("info", "another collection ran at the same time, and its record is kept", self.team)
            return
        rollout.writer.changes.append(Change("updated", f"Names {self.team}", self.team, None, None))
        self._tell(Counter({call: use.count for call, use in record.tally.rows.items()}) - before, known_gaps)

    def _add_news(self, known_gaps: Sequence[Unrecorded], outbox: Outbox, source: EventSource) -> None:
        outbox.add(source.refusal(call, line, time, [pod]) for call, line, time, pod in self.stopped)
        lasting = (gap for gap in self.record.tally.gaps if gap not in known_gaps and gap.cause != "unread")
        outbox.add(source.loss(gap.why, gap.start, gap.end) for gap in lasting)

    def _tell(self, new: Counter[Call], known_gaps: Sequence[Unrecorded]) -> None:
        is_stopped = any(log_in(item).current for item in self.rollout.namespaces_by_team.get(self.team, ()))
        if not (is_stopped or any(live.ready_pods() for live in self.gateways)) and self.rollout.view.all(objects.NODE):
            self._warn(
                "the gateway is down, so no host name can be reached", f"run {command('site', self.team)} to see why"
            )
        refused = dict.fromkeys(
            call.name for call, _ in new.most_common() if call.verdict not in ("allowed", "learned")
        )
        if refused:
            self._warn(
                f"the gateway has refused or cut calls to {some(refused, 5)}", f"run {command('review', self.team)}"
            )
        for gap in (gap for gap in self.record.tally.gaps if gap not in known_gaps):
            what = f"names may be missing from {moment(gap.start)} to {moment(gap.end)}, as {gap.why}"
            self._warn(what, "collect more often, and before the gateway's pods are replaced")


def one_team(rollout: Rollout, team: str, outboxes: ClusterOutboxes | None) -> None:
    own = live_gateway.namespaces(rollout.view, rollout.policy.fleet).get(team)
    if own:
        rollout.attempt(team, lambda: _TeamsLog(rollout, team, own, outboxes).collect())


def run(rollout: Rollout, outboxes: ClusterOutboxes | None = None) -> list[str]:
    """Returns the teams that have a gateway."""
    teams = list(filter(rollout.policy.selects, live_gateway.namespaces(rollout.view, rollout.policy.fleet)))
    rollout.progress.over("gateways", lambda team: one_team(rollout, team, outboxes), teams)
    return teams
