"""Looks at each team's cage and, if asked, sends in the canaries. The cluster keeps their last result."""

from __future__ import annotations

import contextlib
import datetime
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..._base.commands import command
from ..._base.errors import CageError, ignoring_damage
from ..._base.quarantine import QuarantineLog
from ..._controls.records import Findings, TeamRecord
from ..._controls.trials import CONTROLS, Control, Trial, could_not_look, fold, for_all, learning, setting
from ..._gate.state import State
from ..._kube.connection import Unreachable
from ..._manifests import canary, objects
from ..._manifests import workload as workloads
from ..._manifests.canary import CanarySettings
from ..._manifests.namespace import ACCOUNT
from ..._manifests.objects import Object, dig, identity, name_of, namespace_of
from ..._policy.floor import push_exception
from ..gate import store
from ..gate.inputs import Connect, GateInputs
from ..rollout.rollout import Rollout, Tenant
from ..rollout.view import ClusterView
from ..steps import gateway, gateway_names, namespace, network_policy, review, runtime_class, tracing_policy, workload
from ..steps.old_way import still_open
from . import account, admission, credentials, gaps, pods, probes
from .gateway import GatewayInspection
from .gateway_probes import GatewayProbes
from .pods import CanaryPod
from .renewal import OutsiderPairs
from .settings import CageInspection
from .traffic import Outsiders, Traffic

_RESTART = 60  # seconds
_STANDING = (objects.DEPLOYMENT, objects.CRON_JOB)
_BY_ACCOUNT: tuple[Control, ...] = ("no_push", "tenants", "secrets")
_BY_GATEWAY: tuple[Control, ...] = ("egress", "tenants", "visibility")


def _or_unknown(controls: Iterable[Control], tried: str, work: Callable[[], Iterable[Trial]]) -> list[Trial]:
    found: list[Trial] = []
    try:
        found.extend(work())
    except Unreachable:
        raise
    except CageError as error:
        found += could_not_look(controls, tried, error)
    return found


class _TeamProof:
    def __init__(self, inputs: GateInputs, tenant: Tenant, state: State | None) -> None:
        self.inputs, self.rollout, self.view = inputs, inputs.rollout, inputs.view
        self.tenant, self.state = tenant, state
        self.pods = list(filter(objects.is_running, inputs.pods_in(tenant.namespace)))
        self.templates = self._templates()
        self.specs = {name: template["spec"] for name, template in self.templates.items()}
        self.specs.update((name_of(pod), pod["spec"]) for pod in self.pods)
        self.accounts = sorted({ACCOUNT, *(spec.get("serviceAccountName", "default") for spec in self.specs.values())})
        self.enforced = state.enforced if state and tenant.cluster.isolation == "shared" else None
        self.allowed = () if self.rollout.facts.cilium else tenant.destinations  # Cilium's ranges match no pod
        today = datetime.datetime.fromtimestamp(self.rollout.clock(), datetime.timezone.utc).date()
        exception = push_exception(tenant.name, self.rollout.policy.exceptions, today)
        self.gateway = GatewayInspection(self.rollout, tenant) if tenant.cluster.gateway else None
        policies = self.rollout.objects_of(tenant.name, objects.NETWORK_GUARDS) if self.gateway else []
        self.old_way = still_open(self.rollout, tenant, state, policies)
        self.pushing = credentials.pushing(self.specs, exception, self.enforced)

    def _templates(self) -> dict[str, Object]:
        """The pods to come: of the inventory's workloads, and of anyone's that may start one at any time."""
        tenant = self.tenant
        live = [item for kind in _STANDING for item in self.view.all(kind) if namespace_of(item) == tenant.namespace]
        wanted = workloads.render(tenant.owner, tenant.cluster, self.rollout.platform_facts, None, egress=tenant.egress)
        named = [*((identity(item), item) for item in live), *((f"the workload {name_of(w)}", w) for w in wanted)]
        return {name: (dig(item, "spec", "jobTemplate") or item)["spec"]["template"] for name, item in named}

    def findings(self, found: Findings) -> Findings:
        """No canary can vouch for a team that has a credential to push with, not even one that ran before it had."""
        return replace(found, trials=credentials.without_claims_of_no_push(found.trials)) if self.pushing else found

    @property
    def cage(self) -> str:
        """`remove` may keep the namespace, but never our ServiceAccount."""
        own = self.rollout.objects_of(self.tenant.name, [objects.SERVICE_ACCOUNT])
        return " ".join(sorted(item["metadata"]["uid"] for item in own))

    def look(self, others: dict[str | None, list[Object]], unreadable: list[str]) -> list[Trial]:
        if self.tenant.namespace not in self.view.namespaces:
            seen = f"the namespace {self.tenant.namespace} isn't there"
            return for_all(CONTROLS, "Find the namespace", "failed", seen, f"run {command('site', self.tenant.name)}")
        look = CageInspection(self.inputs, self.tenant, self.state, self.pods)
        bindings = partial(account.bindings, self.view, self.tenant.namespace, self.accounts)
        sandboxed = list(filter(None, map(self.inputs.sandboxed, self.pods)))
        return [
            *look.admission(),
            *look.running(),
            *look.runtime(),
            *look.network(others, unreadable, self.old_way),
            *self._of_gateway(others),
            *look.tetragon(),
            *_or_unknown(_BY_ACCOUNT, "Read the ServiceAccounts' bindings", bindings),
            *self.pushing,
            *credentials.secrets(self.specs, token_allowed=self.tenant.cluster.token),
            *credentials.unread(self.specs),
            *gaps.network(self.pods, self.templates),
            *gaps.volumes(self.view, self.tenant.namespace, self.specs),
            *(gaps.enforcement(self.pods, self.enforced, sandboxed) if self.enforced else ()),
        ]

    def _of_gateway(self, others: dict[str | None, list[Object]]) -> Iterator[Trial]:
        if self.gateway:
            yield from _or_unknown(_BY_GATEWAY, "Read the gateway", partial(self.gateway.objects, others))
            yield from _or_unknown(["secrets"], "Read the gateway's keys", partial(self.gateway.keys, self.specs))
            yield from self.gateway.rules()
            if self.tenant.learn_until:
                yield learning(self.tenant.learn_until)

    def _in_pod(
        self, good: Object, decoys: list[str], settings: CanarySettings, outsiders: Outsiders | CageError
    ) -> Iterator[Trial]:
        cluster, sensor, api = self.tenant.cluster, self.inputs.sensor, self.view.api
        if isinstance(outsiders, CageError):
            raise CageError(outsiders.what, outsiders.fix)
        pods.check_services(self.view.all(objects.SERVICE), good)
        with pods.created(api, good, settings) as live:
            pod = CanaryPod.once_running(api, live, settings)
            yield from probes.container(pod, token_allowed=cluster.token)
            yield from Traffic(pod, outsiders, self.allowed, self.enforced).trials()
            if self.gateway:
                through = GatewayProbes(self.gateway, pod, outsiders.twin, self.old_way)
                yield from _or_unknown(_BY_GATEWAY, "Ask the gateway", through.trials)
            if self.enforced:
                yield from probes.enforcement(pod, outsiders, self.enforced, decoys)
            if cluster.isolation != "shared":
                yield probes.kernel(pod, outsiders.twin, sensor)
            elif sensor.is_installed:
                yield from _or_unknown(["visibility"], "Read the node's export", lambda: [probes.events(pod, sensor)])

    def probe(self, settings: CanarySettings, outsiders: Outsiders | CageError) -> list[Trial]:
        tenant, cluster, enforced = self.tenant, self.tenant.cluster, self.enforced
        if tenant.namespace not in self.view.namespaces:
            fix = f"run {command('verify', tenant.name)} again"
            return for_all(CONTROLS, "Start the canary", "unknown", "the namespace wasn't there", fix)
        settings = replace(settings, word=canary.word_for(settings.word, tenant.name))
        decoys = canary.decoys(enforced.secrets, guards_token=enforced.guards_token) if enforced else []
        good = canary.in_team(
            settings,
            self.view.namespaces[tenant.namespace],
            cluster,
            self.rollout.platform_facts,
            self.rollout.runtimes[tenant.name].name,
            decoys,
            outsiders.first_target(self.allowed, enforced) if isinstance(outsiders, Outsiders) else None,
        )
        classes = list(map(name_of, self.view.all(objects.RUNTIME_CLASS)))
        admitted = dict.fromkeys(control for control, _, _ in canary.bad_pods(good, cluster))
        in_pod: list[Control] = [*admitted, "egress", "tenants"]
        if decoys:
            in_pod.append("secrets")
        reviews = partial(account.reviews, self.view, tenant.namespace, self.accounts)
        return [
            *_or_unknown(admitted, "Ask admission", partial(admission.trials, self.view.api, tenant, good, classes)),
            *_or_unknown(_BY_ACCOUNT, "Ask the API server what the agent may do", reviews),
            *_or_unknown(in_pod, "Run the canary pod", partial(self._in_pod, good, decoys, settings, outsiders)),
        ]


def _outsiders(rollout: Rollout, settings: CanarySettings, stack: contextlib.ExitStack) -> Outsiders | CageError:
    """One listener and one twin serve many teams. If they don't start, each team is told why."""
    api, port = rollout.view.api, rollout.facts.resolvers[0].port
    if not rollout.view.all(objects.NODE):
        return CageError("the cluster has no nodes", "add a node, and run verify again")
    try:
        store.make_home(api)
        pods.sweep(api, store.HOME, rollout.clock())
        wanted = canary.outsiders(
            settings, store.HOME, replace(rollout.tenants[0].cluster, token=False), rollout.facts, port
        )
        _, listener, twin = (stack.enter_context(pods.created(api, item, settings)) for item in wanted)
        return Outsiders.tried(
            CanaryPod.once_running(api, listener, settings), CanaryPod.once_running(api, twin, settings), port
        )
    except Unreachable:
        raise
    except CageError as error:
        return CageError(
            f"the listener that the canaries connect to, in the namespace {store.HOME}, is not running: {error.what}",
            error.fix,
        )


def _await_sensors(view: ClusterView) -> None:
    """A sensor that is only restarting, as in an upgrade, must not fail a team and have it rolled back."""
    daemon_set, deadline = view.tetragon, time.monotonic() + _RESTART
    while daemon_set and dig(daemon_set, "status", "numberUnavailable") and time.monotonic() < deadline:
        time.sleep(2)
        listed = view.api.list(objects.DAEMON_SET, objects.namespace_of(daemon_set))
        daemon_set = next((item for item in listed if objects.name_of(item) == objects.name_of(daemon_set)), None)


def _in_quarantine(tenant: Tenant, drift: list[str]) -> list[Trial]:
    """`drift` is what a rollout would have to do to uphold it."""
    seen, fix = "no canary can run in a quarantine", f"when that is over, run {command('release', tenant.name)}"
    whole = setting("egress", "Read the quarantine", drift, f"run {command('quarantine', tenant.name)} again")
    return [whole, *for_all(CONTROLS, "Start the canary", "unknown", seen, fix)]


def _drift(rollout: Rollout, request: tracing_policy.GateOptions) -> dict[str | None, list[str]]:
    """What a rollout in check mode would write, by team. What teams share is under None."""
    dry = Rollout(rollout.view.api, rollout.policy, check_mode=True, clock=rollout.clock)
    dry.view = rollout.view
    for step in (
        namespace.run,
        runtime_class.run,
        gateway.run,
        network_policy.run,
        partial(tracing_policy.run, options=request),
        workload.run,
    ):
        step(dry)
    found: dict[str | None, list[str]] = {}
    for change in dry.writer.changes:
        found.setdefault(change.team, []).append(f"{change.name} would be {change.action}")
    for note in dict.fromkeys(dry.notes):  # several steps may meet one fault
        if note.level == "error":
            found.setdefault(note.team, []).append(f"site would fail: {note.message}")
    return found


def run(
    rollout: Rollout, settings: CanarySettings | None, cluster_name: str = "", connect: Connect | None = None
) -> dict[str, TeamRecord]:
    """With `settings` the canaries run."""
    if not rollout.tenants:
        return {}
    if settings:
        _await_sensors(rollout.view)
    inputs, records = GateInputs(rollout, cluster_name, connect), dict[str, TeamRecord]()
    kept = store.probes(rollout.view.api, rollout.policy.fleet, check_mode=rollout.check_mode)
    states, stored = inputs.states.all(), kept.all()
    others, unreadable = network_policy.other_policies(rollout.view)
    drift = _drift(rollout, tracing_policy.GateOptions(cluster_name=cluster_name, connect=connect))

    def one(tenant: Tenant, pairs: OutsiderPairs | None) -> None:
        state = states[tenant.name].read() if tenant.name in states else None
        team, own = _TeamProof(inputs, tenant, state), stored.get(tenant.name) or kept.blank(tenant.name)
        fingerprint, stage = rollout.policy.fingerprint(tenant.name, "cluster"), state.stage if state else "observe"
        order = rollout.quarantine_of(tenant)
        trials = _in_quarantine(tenant, drift.get(tenant.name, [])) if order else team.look(others, unreadable)
        look = Findings(rollout.clock(), fingerprint, fold(trials), stage, team.cage)
        if settings and pairs and not order:
            probe: Findings | None = replace(look, trials=fold(team.probe(settings, pairs.current())))
        else:
            probe = own.read()
        gate = review.for_report(inputs, tenant, state) if state and state.observed_since else None
        names = gateway_names.tally_of(rollout, tenant.name) if tenant.cluster.gateway else None
        changes = [*drift.get(tenant.name, ()), *drift.get(None, ())]
        records[tenant.name] = TeamRecord(
            team.findings(look),
            probe and team.findings(probe),
            changes,
            gate,
            names,
            QuarantineLog((order,) if order else ()),
        )
        if settings and probe:
            with ignoring_damage():
                own.read()
            with contextlib.suppress(store.Overtaken):  # by another run's result, which is as new
                kept.save(own, probe)

    with contextlib.ExitStack() as stack:
        pairs = OutsiderPairs(partial(_outsiders, rollout, stack=stack), settings) if settings else None
        rollout.for_each_team([], partial(one, pairs=pairs), only_reads=True)
    return dict(sorted(records.items()))
