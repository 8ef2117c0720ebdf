from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.utils.display import Display

from ..module_utils._manifests import pod_lists, runtime
from ..module_utils._manifests.pod import harden_any
from ..module_utils._manifests.removals import warning_for
from ..module_utils._policy.facts import make_facts
from ..module_utils._policy.resolve import resolve_cluster
from ..plugin_utils._filter import plain_filter
from ..plugin_utils._inventory import today

DOCUMENTATION = r"""
name: harden_pod
short_description: Harden a pod as the collection hardens its own
version_added: 0.1.0
author: The agentcage.fleet maintainers (@agentcage)
description:
  - Returns a copy that the team's namespace admits, with a non-root user, no capabilities, a read-only root, limits,
    empty folders at C(/work), C(/tmp) and C(HOME), no token, and the team's RuntimeClass.
  - Given a whole object, it adds the team's selector labels too. A bare spec has no place for them.
  - For a team with C(cluster.gateway), it sets the proxy variables, the trust store and the keys' placeholders.
  - Warns of each setting that it takes away. Fails on what can't be made safe, such as a hostPath volume.
positional: team_policy, facts
options:
  _input:
    description:
      - A pod spec, a Pod, or an object with a pod template, such as a Deployment, a CronJob or a Sandbox.
      - Or a list of objects, or a C(List). Those without pods pass unchanged.
    type: raw
    required: true
  team_policy:
    description:
      - The team's mapping, as M(agentcage.fleet.policy_info) returns it or as it is written.
      - The filter sees no cluster, so set C(cluster.runtime_class) where the class has another name than the isolation.
    type: dict
    default: {}
  facts:
    description: As C(cage_cluster_facts). With C(platform) V(openshift), the user id is left to the platform.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Harden a pod spec for a team that runs under gVisor
  ansible.builtin.debug:
    msg: "{{ spec | agentcage.fleet.harden_pod({'cluster': {'isolation': 'gvisor'}}) }}"
  vars:
    spec:
      containers: [{name: agent, image: "registry.example.org/agent:1.4"}]
"""

RETURN = r"""
_value:
  description: The input, hardened.
  type: raw
"""


@plain_filter
def harden_pod(item: Any, team_policy: Any = None, facts: Any = None) -> Any:
    cluster, entries = resolve_cluster(team_policy, today())

    def hardened(one: Any) -> Any:
        result = harden_any(one, cluster, make_facts(facts), runtime.choose("default", cluster).name, entries)
        if warning := warning_for(one, result):
            Display().warning(warning)
        return result

    if not pod_lists.is_list(item):
        return hardened(item)
    pod_lists.check_services(item, cluster.selector)
    for warning in pod_lists.passed_over(item):
        Display().warning(warning)
    return pod_lists.each(item, hardened)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"harden_pod": harden_pod}
