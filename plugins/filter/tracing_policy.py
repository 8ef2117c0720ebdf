from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..module_utils._base.errors import CageError
from ..module_utils._base.suggestions import suggest
from ..module_utils._manifests import gateway
from ..module_utils._manifests.objects import Owner
from ..module_utils._policy.cluster import STAGES
from ..module_utils._policy.facts import make_facts
from ..module_utils._policy.resolve import resolve_cluster
from ..module_utils._tetragon import enforce, observe, rules
from ..plugin_utils._filter import plain_filter
from ..plugin_utils._inventory import today

DOCUMENTATION = r"""
name: tracing_policy
short_description: Render a team's Tetragon policy for a stage
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Returns one TracingPolicyNamespaced, without the labels of a fleet.
  - It only renders, so it has no gate. To apply a policy through the gate, use M(agentcage.fleet.tracing_policy).
positional: stage, facts
options:
  _input:
    description: The team's mapping. Its defaults are filled in.
    type: dict
    required: true
  stage:
    description: The stage.
    type: str
    choices: [observe, monitor, enforce]
    default: observe
  facts:
    description:
      - As C(cage_cluster_facts), for the addresses of DNS, Services and pods.
      - What is left out is allowed widely enough that no allowed call is stopped.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Render the enforcing policy
  ansible.builtin.debug:
    msg: "{{ team | agentcage.fleet.tracing_policy('enforce', {'dns_service_addresses': ['10.43.0.10']}) }}"
  vars:
    team: {egress: [{cidr: 192.0.2.0/27, ports: [443]}], cluster: {namespace: payments-agents}}
"""

RETURN = r"""
_value:
  description: The manifest.
  type: dict
"""


@plain_filter
def tracing_policy(team_policy: Any, stage: str = "observe", facts: Any = None) -> dict[str, Any]:
    if stage not in STAGES:
        raise CageError(f"'{stage}' is not a stage", f"{suggest(str(stage), STAGES)}")
    cluster, destinations = resolve_cluster(team_policy, today())
    if stage == "observe":
        policy = observe.render(Owner(""), cluster)
    else:
        direct = gateway.direct(cluster, destinations)
        policy = enforce.render(Owner(""), rules.for_team(cluster, direct, make_facts(facts)), stage)
    del policy["metadata"]["labels"]
    return policy


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"tracing_policy": tracing_policy}
