"""The manifests of a cluster, rendered without reaching it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..._base.commands import command
from ..._base.errors import Message
from ..._base.notes import Note
from ..._manifests import namespace, network, quarantine, quota, runtime, workload
from ..._manifests.objects import Object
from ..._policy.facts import Facts, make_facts
from ..._policy.resolve import Policy
from ..._tetragon import observe
from .rollout import Tenant, tenants_of


class FromCluster(NamedTuple):
    """A team's part that only its cluster can tell."""

    network: list[Object]
    tracing: list[Object]  # beyond the observing policy
    warnings: list[Message]
    is_in_quarantine: bool
    has_cilium: bool


def _without_cluster(tenant: Tenant, policy: Policy, facts: Facts) -> FromCluster:
    policies, warnings = network.render(tenant.owner, tenant.cluster, tenant.destinations, facts)
    if tenant.cluster.stage == "enforce":
        what = "the files lack the enforcing policy, so an address that they newly open is still stopped by Tetragon"
        warnings.append(Message(what, "add -e cage_render_gated=true, which reads what the gate has passed"))
    return FromCluster(policies, [], warnings, tenant.name in policy.quarantined, facts.cilium)


def _gateway(tenant: Tenant, policy: Policy, facts: Facts, notes: list[Note]) -> list[Object]:
    if not tenant.cluster.gateway:
        return []
    wanted = tenant.gateway(policy, facts)
    if wanted.plan.opened or (policy.upstream_proxy and policy.upstream_proxy.url.authorization):
        what = "no file holds the gateway's keys, its certificate or the pods' trust store"
        fix = f"once the files are applied, run {command('clusters', tenant.name)} --tags egress_gateway"
        notes.append(Note("warning", str(Message(what, fix)), tenant.name))
    return [wanted.namespace(), *wanted.guards(), wanted.settings(), *wanted.service()]


def render(
    policy: Policy, gated: Mapping[str, FromCluster] | None = None
) -> tuple[dict[str, list[Object]], list[Note]]:
    """Objects by file stem. A RuntimeClass gets a file of its own: teams share it, and GitOps tools want it once."""
    facts = make_facts({}, policy.stated_facts)
    files: dict[str, list[Object]] = {}
    notes = []
    for tenant in tenants_of(policy):
        owner, cluster = tenant.owner, tenant.cluster
        choice = runtime.choose(policy.fleet, cluster)
        # A class named without a handler is taken to be there already.
        if choice.manifest and (cluster.runtime_handler or not cluster.runtime_class):
            files[f"_runtimeclass-{choice.name}"] = [choice.manifest]
            notes += [Note("warning", str(warning), tenant.name) for warning in choice.warnings]
            refusals = quota.refusals(cluster, choice.name, choice.overhead)
            notes += [Note("error", str(refusal), tenant.name) for refusal in refusals.values()]
        policies, tracing, warnings, is_stopped, has_cilium = (
            gated[tenant.name] if gated else _without_cluster(tenant, policy, facts)
        )
        if is_stopped:
            closed = quarantine.closed_network(owner, cluster.namespace, has_cilium=has_cilium)
            policies = [*closed, quarantine.no_new_pods(owner, cluster.namespace)]
            warnings.append(Message("the team is in quarantine, so the files close its network and refuse its pods"))
        notes += [Note("warning", str(warning), tenant.name) for warning in (*warnings, *tenant.left_closed)]
        if cluster.stage != "observe" and not gated:
            notes.append(
                Note("info", f"only the observing policy is rendered; {cluster.stage} needs the gate", tenant.name)
            )
        files[tenant.name] = [
            *namespace.render(owner, cluster, facts, choice.name, choice.overhead),
            *_gateway(tenant, policy, facts, notes),
            *policies,
            observe.render(owner, cluster),
            *tracing,
            *workload.render(owner, cluster, facts, choice.name, choice.overhead, tenant.egress),
            *workload.services(owner, cluster),
        ]
    return files, notes
