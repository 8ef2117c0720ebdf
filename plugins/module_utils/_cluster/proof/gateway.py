"""What a team's gateway shows of each control: its live objects, and what a canary pod gets through it."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._base import names, variables
from ..._base.commands import command
from ..._base.times import moment
from ..._base.words import some, those
from ..._controls.trials import Control, Trial, could_not_look, setting
from ..._gateway import authority, envoy
from ..._gateway.manifests import KNOWN_NODES, GatewayObjects
from ..._kube.writer import path_of
from ..._manifests import gateway, objects, widening
from ..._manifests.baseline import containers_of
from ..._manifests.objects import GATEWAY, Object, annotations_of, dig, identity, labels_of, name_of
from ..._policy.facts import FACTS
from ..._policy.kinds import Place
from ..rollout.live_gateway import LiveGateway
from ..rollout.rollout import Rollout, Tenant
from ..steps import gateway_keys
from . import credentials

_OBJECTS, _PODS, _RULES = "Read the gateway's objects", "Ask the gateway's pods", "Read the gateway's rules"
_KEYS = "Look for the gateway's keys in what the pods are given"
_DIRECTIONS: dict[str, Control] = {"egress": "egress", "ingress": "tenants"}
_SHORTEST_KEY = 8  # anything shorter is found everywhere
_FORGES = r"(^|\.)(github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com|codeberg\.org)$|^git(lab|hub|ea)?\."


class GatewayInspection:
    def __init__(self, rollout: Rollout, tenant: Tenant) -> None:
        self.rollout, self.tenant, self.api = rollout, tenant, rollout.view.api
        self.wanted = tenant.gateway(rollout.policy, rollout.facts)
        self.plan, self.namespace = self.wanted.plan, gateway.namespace_for(tenant.cluster)
        self.live, self.run_site = LiveGateway(self.api, self.namespace), f"run {command('site', tenant.name)}"

    def _differences(self, items: Sequence[Object], part: str) -> list[str]:
        found = ((item, self.api.find(path_of(item))) for item in items)
        return [
            f"{identity(item)} {'is not as the policy has it' if live else 'is missing'}"
            for item, live in found
            if not live or live.get(part) != item[part]
        ]

    def _widened(self, policies: Sequence[Object], way: str) -> list[str]:
        labels = labels_of(self.rollout.view.namespaces[self.namespace])
        foreign = (policy for policy in policies if name_of(policy) != gateway.NAME or GATEWAY not in labels_of(policy))
        return [identity(policy) for policy in foreign if way in widening.opens(policy, self.namespace, labels)]

    def _as_rolled_out(self) -> GatewayObjects:
        """Nodes come and go between two rollouts, and that is drift."""
        live = self.api.find(objects.NETWORK_POLICY.path(self.namespace, gateway.NAME)) or {}
        known = FACTS.read({"node_addresses": annotations_of(live).get(KNOWN_NODES, "").split()}, Place(None, "", []))
        private = [address for address in self.plan.facts.node_addresses if address not in self.plan.public_nodes]
        facts = replace(self.plan.facts, node_addresses=(*private, *known["node_addresses"]))
        return replace(self.wanted, plan=replace(self.plan, facts=facts))

    def _policies(self, wanted: GatewayObjects, others: Mapping[str | None, list[Object]]) -> Iterator[Trial]:
        guards = self._differences(wanted.guards(), "spec")
        for way, control in _DIRECTIONS.items():
            beside = [
                f"{name} widens the gateway's {way}" for name in self._widened(others.get(self.namespace, ()), way)
            ]
            yield setting(control, _OBJECTS, [*guards, *beside], self.run_site)
            for name in self._widened(others.get(None, ()), way):
                fix = f"make that policy leave out the namespace {self.namespace}"
                yield Trial(control, _OBJECTS, "unknown", f"{name} may widen the gateway's {way}", fix)
        if joined := [str(node) for node in self.plan.public_nodes if node not in wanted.plan.public_nodes]:
            seen = f"until the next rollout, a name may lead to the new nodes at {some(joined)}"
            yield Trial("egress", _OBJECTS, "not_applicable", seen)

    def objects(self, others: Mapping[str | None, list[Object]]) -> Iterator[Trial]:
        """`others` are the network policies by namespace."""
        if self.namespace not in self.rollout.view.namespaces:
            yield setting("egress", _OBJECTS, [f"the namespace {self.namespace} isn't there"], self.run_site)
            return
        wanted = self._as_rolled_out()
        yield from self._policies(wanted, others)
        yield setting("egress", _OBJECTS, self._differences([wanted.settings()], "data"), self.run_site)
        obstacle = self.live.obstacle(envoy.version_of(wanted.plan))
        if not self.live.ready_pods():
            why = obstacle.what if obstacle else "no pod is ready"
            seen = f"the gateway is down, so no host name can be reached: {why}"
            yield Trial("egress", _PODS, "failed", seen, obstacle.fix if obstacle else self.run_site)
        elif obstacle:
            yield Trial("egress", _PODS, "unknown", obstacle.what, obstacle.fix)
        else:
            yield Trial("visibility", _PODS, "configured", "each records the names that it is asked for")
        yield from self._certificates()

    def _certificates(self) -> Iterator[Trial]:
        known = gateway_keys.generations(self.api, self.namespace) if self.plan.opened else []
        ends = min((one.ends for one in known if one.retired is None), default=None)
        if ends and ends - self.rollout.clock() < authority.GIVE_WAY_WITH:
            yield Trial(
                "egress", _OBJECTS, "failed", f"the gateway's certificate ends on {moment(ends)}", self.run_site
            )

    def rules(self) -> Iterator[Trial]:
        """A key may let the agent write by other means than git, and no rule of the gateway's can tell."""
        for way_round in gateway.ways_round(self.tenant.cluster, self.tenant.egress):
            yield from could_not_look(("egress", "no_push"), _RULES, way_round)
        if self.plan.proxy:
            yield Trial("egress", _RULES, "not_applicable", "where a name leads is left to the company's proxy")
        for entry, credential in self.plan.credentials.values():
            is_forge = entry.git or re.search(_FORGES, str(entry.host)) or variables.can_push(credential.env or "")
            writes = [str(rule) for rule in entry.allow if rule.may_write] or those(
                {"any request": not (entry.allow or entry.git)}
            )
            if is_forge and writes:
                seen = f"the key of {entry} is added to {some(writes)}, which may change a repository"
                yield Trial(
                    "no_push", _RULES, "unknown", seen, "allow only GET there, or give the entry a key that can't write"
                )
        for entry in (entry for entry in self.plan.entries if entry.git and entry.git.push):
            pushed = some(entry.git.push if entry.git else ())
            yield Trial("no_push", _RULES, "not_applicable", f"the policy lets the agent push to {pushed} on {entry}")
        tunnelled = [name for name in self.plan.by_name if name not in self.plan.opened_names]
        if forges := [name for name in tunnelled if re.search(_FORGES, names.domain_of(name))]:
            seen = f"{some(forges)} has no git rules, so a push with a key from anywhere would pass"
            yield Trial("no_push", _RULES, "not_applicable", seen)

    def _given(self, spec: Object) -> Iterator[bytes]:
        for container in containers_of(spec):
            words = (*container.get("command", ()), *container.get("args", ()))
            yield from (str(text).encode() for text in (*words, *(v.get("value") for v in container.get("env") or ())))
        for name in credentials.given_secrets(spec):
            found = dig(self.api.find(objects.SECRET.path(self.tenant.namespace, name)), "data") or {}
            yield from map(base64.b64decode, found.values())

    def keys(self, specs: Mapping[str, Object]) -> Iterator[Trial]:
        stored = {
            own.secret: gateway_keys.stored_key(self.api, self.namespace, own)
            for _, own in self.plan.credentials.values()
        }
        real = {name: key.split()[-1] for name, key in stored.items() if key and len(key.strip()) >= _SHORTEST_KEY}
        if not real:
            return
        given = {who: list(self._given(spec)) for who, spec in specs.items()}
        held = [
            f"{who} is given {name}"
            for who in given
            for name, key in real.items()
            if any(key in text for text in given[who])
        ]
        good = "no pod's variables, arguments or Secrets hold one. Images, ConfigMaps and claims are not searched"
        yield setting("secrets", _KEYS, held, "take it away, and replace the key", good)
