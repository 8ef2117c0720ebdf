"""What a team's gateway shows of each control: its live objects, and what a canary pod gets through it."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping, Sequence

from ..._base import names, variables
from ..._base.commands import command
from ..._base.times import moment
from ..._base.words import some, those
from ..._controls.trials import Trial, setting
from ..._gateway import authority, envoy
from ..._kube.writer import path_of
from ..._manifests import gateway, objects, widening
from ..._manifests.baseline import containers_of
from ..._manifests.objects import Object, dig, identity, labels_of, name_of
from ..rollout.live_gateway import LiveGateway
from ..rollout.rollout import Rollout, Tenant
from ..steps import gateway_keys
from . import credentials

_OBJECTS, _PODS, _RULES = "Read the gateway's objects", "Ask the gateway's pods", "Read the gateway's rules"
_KEYS = "Look for the gateway's keys in what the pods are given"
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

    def _widened(self, others: Sequence[Object], way: str) -> list[str]:
        labels = labels_of(self.rollout.view.namespaces[self.namespace])
        foreign = (policy for policy in others if name_of(policy) != gateway.NAME)
        return [
            f"{identity(one)} widens the gateway's {way}"
            for one in foreign
            if way in widening.opens(one, self.namespace, labels)
        ]

    def objects(self, others: Sequence[Object]) -> Iterator[Trial]:
        """`others` are the network policies in the gateway's namespace."""
        if self.namespace not in self.rollout.view.namespaces:
            yield setting("egress", _OBJECTS, [f"the namespace {self.namespace} isn't there"], self.run_site)
            return
        guards = self._differences(self.wanted.guards(), "spec")
        settings = self._differences([self.wanted.settings()], "data")
        yield setting("egress", _OBJECTS, [*settings, *guards, *self._widened(others, "egress")], self.run_site)
        yield setting("tenants", _OBJECTS, [*guards, *self._widened(others, "ingress")], self.run_site)
        obstacle = self.live.obstacle(envoy.version_of(self.plan))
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
