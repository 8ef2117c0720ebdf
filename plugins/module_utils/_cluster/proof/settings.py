"""What a team's live objects say of each control. It only reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._base.commands import command
from ..._base.errors import CageError
from ..._base.words import some, those
from ..._controls.trials import Control, Trial, could_not_look, for_all, setting
from ..._gate.state import State
from ..._kube.connection import Unreachable
from ..._kube.defaults import same_spec
from ..._manifests import admission, baseline, namespace, network, objects, widening
from ..._manifests.objects import Object, dig, identity, labels_of, name_of, namespace_of
from ..._policy.cluster import family_of
from ..._tetragon import observe
from ..gate.inputs import GateInputs
from ..rollout import audiences
from ..rollout.rollout import Tenant
from ..rollout.view import version_of
from ..steps import preflight, rights
from ..steps.network_policy import namespace_labels, wanted_for
from ..steps.old_way import OldWay

_DIRECTIONS: dict[str, Control] = {"egress": "egress", "ingress": "tenants"}


def _is_wider(live: Object, wanted: Object, way: str) -> bool:
    """One that only allows less is drift."""
    scope = any(dig(live, "spec", part) != wanted["spec"].get(part) for part in ("podSelector", "endpointSelector"))
    denies = "policyTypes" not in wanted["spec"] or way.title() in live["spec"].get("policyTypes", ())
    extra = any(rule not in wanted["spec"].get(way, ()) for rule in dig(live, "spec", way) or ())
    return scope or not denies or extra or bool(live.get("specs"))


def _stays_inside(policy: Object, way: str) -> bool:
    peers = [rule.get("to" if way == "egress" else "from") for rule in dig(policy, "spec", way) or ()]
    plain = policy["apiVersion"] == objects.NETWORK_POLICY.api_version
    return plain and all(listed and all(peer.keys() == {"podSelector"} for peer in listed) for listed in peers)


class CageInspection:
    """One team's live objects, beside what its policy asks for."""

    def __init__(self, inputs: GateInputs, tenant: Tenant, state: State | None, pods: list[Object]) -> None:
        self.inputs, self.rollout, self.view = inputs, inputs.rollout, inputs.view
        self.tenant, self.cluster, self.state, self.pods = tenant, tenant.cluster, state, pods
        self.runtime_class = self.rollout.runtimes[tenant.name].name
        self.run_site = f"run {command('site', tenant.name)}"
        self.fix = "remove cluster.adopt when the team is ready" if self.cluster.adopt else self.run_site

    def _live(self, wanted: Object) -> Object | None:
        return self.view.named(objects.kind_of(wanted), namespace_of(wanted), name_of(wanted))

    def _applies(self, control: Control) -> bool:
        return control != "visibility" or self.cluster.isolation == "shared"

    def _admission_faults(self, policy: Object, binding: Object) -> list[str]:
        live, bound = self._live(policy), self._live(binding)
        if not live or not bound:
            return [f"{identity(binding if live else policy)} is missing"]
        fixed = ("failurePolicy", "matchConstraints", "matchConditions", "paramKind", "variables")
        edited = {
            f"the policy's {name} was edited": live["spec"].get(name) != policy["spec"].get(name) for name in fixed
        }
        denies = bound["spec"] == {**binding["spec"], "validationActions": ["Deny"]}
        return those({**edited, "the policy's binding doesn't deny": not denies})

    def admission(self) -> Iterator[Trial]:
        labels = labels_of(self.view.namespaces[self.tenant.namespace])
        level, pinned = (labels.get(f"{namespace.POD_SECURITY}enforce{tail}") for tail in ("", "-version"))
        version, current = version_of(pinned or ""), version_of(self.view.version)
        faults = those(
            {
                f"the level is {level or 'not set'}": level != "restricted",
                f"the level is held at the rules of {pinned}": version and current and version < current,
            }
        )
        yield setting(
            "no_escape", "Read the namespace's Pod Security level", faults, self.fix, "the level is restricted"
        )
        policy, binding = admission.render(self.tenant.owner, self.cluster, self.runtime_class)
        faults, present = self._admission_faults(policy, binding), dig(self._live(policy), "spec", "validations") or ()
        fix = self.fix if self.rollout.platform_facts.admission_policies else "upgrade to Kubernetes 1.30 or newer"
        for control, rule in admission.rules(self.cluster, self.runtime_class):
            if self._applies(control):
                gone = those(
                    {"the rule for this control is gone": all(rule["expression"] != r["expression"] for r in present)}
                )
                yield setting(control, "Read the admission policy", faults or gone, fix)
        if self.cluster.token:
            yield Trial("secrets", "Read the policy", "not_applicable", "cluster.token lets pods mount a token")
        elif self.cluster.token_audiences:
            yield from self._audiences()

    def _audiences(self) -> Iterator[Trial]:
        tried, listed = "Read the API server's issuer", self.cluster.token_audiences
        try:
            if not audiences.are_known_to_be_foreign(self.view.api, listed):
                yield from could_not_look(["secrets"], tried, audiences.UNKNOWN)
        except Unreachable:
            raise
        except CageError as error:
            yield Trial("secrets", tried, "failed", error.what, error.fix)
        seen = f"pods may mount tokens for {', '.join(listed)}, and the server's --api-audiences can't be read"
        yield Trial("secrets", "Read the policy", "not_applicable", seen)

    def running(self) -> Iterator[Trial]:
        """Admission never judged a pod that is older than it."""
        faults: dict[Control, list[str]] = {}
        for pod in self.pods:
            for fault, control in baseline.violations(pod, self.cluster, self.runtime_class).items():
                if control and self._applies(control):
                    faults.setdefault(control, []).append(f"{name_of(pod)} {fault}")
        for control in sorted(faults):
            yield setting(control, "Read the running pods", faults[control], "harden their spec, and restart them")

    def runtime(self) -> Iterator[Trial]:
        tried, isolation = "Read the RuntimeClass", self.cluster.isolation
        if isolation == "shared":
            yield Trial(
                "kernel", "Read the policy", "not_applicable", "isolation is shared: pods use the node's kernel"
            )
            return
        live = self.view.named(objects.RUNTIME_CLASS, None, str(self.runtime_class))
        refusal = self.rollout.runtimes[self.tenant.name].refusal
        if refusal:
            yield from for_all(["kernel"], tried, "failed", refusal.what, refusal.fix)
        else:
            faults = [f"{self.runtime_class} is missing"]
            if live:
                faults = those(
                    {f"{self.runtime_class} has the handler {live['handler']}": family_of(live["handler"]) != isolation}
                )
            yield setting("kernel", tried, faults, self.run_site)

    def _own_policies(self, wanted: list[Object], way: str) -> Iterator[str]:
        if not wanted:
            yield "there is none, while cluster.adopt is true"
        for policy in wanted:
            live = self._live(policy)
            if not live and policy is wanted[-1]:
                yield f"{identity(policy)} is missing"
            elif live and _is_wider(live, policy, way):
                yield f"{identity(policy)} allows more than the policy asks for"

    def _widening(self, policies: Iterable[Object], way: str) -> list[str]:
        labels = namespace_labels(self.rollout, self.tenant)
        return [identity(policy) for policy in policies if way in widening.opens(policy, self.tenant.namespace, labels)]

    def network(self, others: dict[str | None, list[Object]], unreadable: list[str], old: OldWay) -> Iterator[Trial]:
        wanted = wanted_for(self.rollout, self.tenant, old)[0]
        if old.entries:
            yield Trial(
                "egress", "Read the network policies", "unknown", str(old), f"run {command('review', self.tenant.name)}"
            )
        stale = self.view.named(objects.CILIUM_POLICY, self.tenant.namespace, network.CILIUM_NAME)
        beside = [*others.get(self.tenant.namespace, ()), *([stale] if stale and len(wanted) < 2 else [])]
        if self.cluster.ingress:
            callers = some(caller.namespace for caller in self.cluster.ingress)
            yield Trial("tenants", "Read the policy", "not_applicable", f"cluster.ingress lets in calls from {callers}")
        inert, tried = preflight.ignores_network_policy(self.view), "Read other network policies"
        for way, control in _DIRECTIONS.items():
            yield setting(control, "Read the network policies", list(self._own_policies(wanted, way)), self.fix)
            wide = self._widening((policy for policy in beside if not _stays_inside(policy, way)), way)
            if wide:
                faults = [f"{name} widens the team's {way}" for name in wide]
                yield setting(control, tried, faults, "narrow or delete that policy")
            # Whether a policy of the whole cluster selects these pods can't always be told.
            for name in self._widening(others.get(None, ()), way):
                fix = f"make that policy leave out the namespace {self.tenant.namespace}"
                yield Trial(control, tried, "unknown", f"{name} may widen the team's {way}", fix)
            for kind in unreadable:
                seen = f"{kind}, which these credentials may not list, may widen the team's {way}"
                yield Trial(control, tried, "unknown", seen, rights.APPLY_ROLES)
            if inert:
                yield Trial(control, "Find the CNI", "failed", inert.what, inert.fix)

    def _at_work(self, policy: Object) -> list[str]:
        sensor, live = self.inputs.sensor, self._live(policy)
        if not live or not same_spec(policy, live):
            return [f"{name_of(policy)} {'was edited' if live else 'is missing'}"]
        if not sensor.is_installed:
            return ["Tetragon is not installed"]
        nodes = [node for node in sensor.relevant(self.pods) if not sensor.states()[node].unasked]
        return sensor.faults(nodes, self.tenant.namespace, [name_of(policy)]) if nodes else []

    def tetragon(self) -> Iterator[Trial]:
        tried, sensor, state = "Ask each node's Tetragon", self.inputs.sensor, self.state
        if self.cluster.isolation != "shared":
            yield Trial("visibility", tried, "not_applicable", f"Tetragon can't see inside {self.cluster.isolation}")
            return
        watched: dict[Control, Object] = {"visibility": observe.render(self.tenant.owner, self.cluster)}
        if state and state.enforced:
            watched["egress"] = watched["secrets"] = state.policies(self.tenant.owner)[-1]
        else:
            idle = f"nothing is stopped at {state.stage if state else 'observe'}"
            yield from for_all(("egress", "secrets"), tried, "not_applicable", idle)
        nodes = sensor.relevant(self.pods) if sensor.is_installed else []
        unasked = [f"{node}: {sensor.states()[node].error}" for node in nodes if sensor.states()[node].unasked]
        unasked += those({"no node can run the team's pods": sensor.is_installed and not nodes})
        for control, policy in watched.items():
            fix = self.run_site if sensor.is_installed else f"install Tetragon, and {self.run_site}"
            yield setting(control, tried, self._at_work(policy), fix, f"{name_of(policy)} is loaded")
            if unasked:
                yield Trial(control, tried, "unknown", unasked[0])
        # The canary's own event may pass a filter that drops the agent's.
        if sensor.is_installed:
            for fault in self.view.export.faults(self.tenant.namespace, self.cluster.selector):
                yield from could_not_look(["visibility"], "Read Tetragon's settings", fault.message)
        # The export leaves out exec probes by default, which holds the gate but hides none of the agent's own work.
        blind = [f"Tetragon can't see {pod}" for pod in map(self.inputs.sandboxed, self.pods) if pod]
        if blind:
            fix = f"run {command('review', self.tenant.name)}, and see its check visibility"
            yield setting("visibility", "Read the running pods", blind, fix)
