"""Says what the gate would say. Changes nothing."""

from __future__ import annotations

from ..._gate import checks, moves
from ..._gate.conduct import conduct_of
from ..._gate.review import Review
from ..._gate.standing import Standing
from ..._gate.state import State
from ..._manifests.baseline import containers_of
from ..._manifests.objects import is_running
from ..._tetragon import rules
from ..gate.inputs import Connect, GateInputs
from ..rollout.rollout import Rollout, Tenant
from . import gateway_names


def _images(inputs: GateInputs, tenant: Tenant, state: State) -> list[str]:
    """Those that the inventory asks for, and those that run."""
    running = filter(is_running, inputs.pods(state.candidate))
    return [
        *(workload.image for workload in tenant.cluster.workloads),
        *(container["image"] for pod in running for container in containers_of(pod["spec"])),
    ]


def _review(inputs: GateInputs, tenant: Tenant) -> Review:
    facts, stored = inputs.rollout.facts, inputs.states.get(tenant.name).read()
    candidate = rules.for_team(tenant.cluster, tenant.destinations, facts)
    state = moves.settle(stored, tenant.cluster, candidate, inputs.rollout.clock())
    case = inputs.case(tenant, state)
    by_hand = [inputs.handwritten_note(policy, candidate) for policy in inputs.handwritten(tenant)]
    return Review(
        cluster_name=inputs.cluster_name,
        case=case,
        stored=stored,
        digest=inputs.digest(tenant, candidate),
        checks=checks.run(case) if moves.next_step(state, tenant.cluster) else [],
        conduct=conduct_of(case, inputs.names, _images(inputs, tenant, state), tenant.destinations),
        narrower_cover=list(map(str, rules.narrower_cover(candidate, facts))),
        handwritten=[*by_hand, *inputs.cluster_wide_notes(candidate)],
        names=gateway_names.review_of(inputs.rollout, tenant) if tenant.cluster.gateway else None,
    )


def for_report(inputs: GateInputs, tenant: Tenant, state: State) -> Standing:
    return _review(inputs, tenant).standing(state)


def run(rollout: Rollout, cluster_name: str = "", connect: Connect | None = None) -> dict[str, Review]:
    inputs, reviews = GateInputs(rollout, cluster_name, connect), dict[str, Review]()

    def review(tenant: Tenant) -> None:
        reviews[tenant.name] = _review(inputs, tenant)

    rollout.for_each_team([], review, only_reads=True)
    return dict(sorted(reviews.items()))
