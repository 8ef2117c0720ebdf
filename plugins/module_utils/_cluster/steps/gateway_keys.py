"""Gathers what a team's gateway keeps secret. Nothing of it goes into a note, a result or a diff."""

from __future__ import annotations

import base64

from ..._base.commands import command
from ..._base.errors import Message
from ..._base.times import moment
from ..._base.words import some
from ..._evidence.calls import seconds
from ..._gateway import authority, keys
from ..._gateway.authority import Generation
from ..._gateway.manifests import GatewayObjects
from ..._kube.api import Api
from ..._manifests import gateway, objects
from ..._manifests.objects import Object, dig, name_of
from ..._policy.egress import Destination, HostCredential
from ..rollout.rollout import Rollout, Tenant


def stored_key(api: Api, namespace: str, credential: HostCredential) -> bytes | None:
    name, _, key = credential.secret.partition("/")
    found = dig(api.find(objects.SECRET.path(namespace, name)), "data", key)
    return None if found is None else base64.b64decode(found)


def generations(api: Api, namespace: str) -> list[Generation]:
    live = api.find(objects.SECRET.path(namespace, gateway.NAME))
    return keys.generations_in(live, f"the Secret {namespace}/{gateway.NAME}")


class GatewayKeys:
    def __init__(self, rollout: Rollout, tenant: Tenant, wanted: GatewayObjects) -> None:
        self._rollout, self._tenant, self._wanted, self._api = rollout, tenant, wanted, rollout.view.api
        self._namespace, plan = gateway.namespace_for(tenant.cluster), wanted.plan
        self._roots = keys.roots(rollout.policy.ca_certificates) if plan.opened else ""
        self._generations = self._rotated() if plan.opened else []
        self.files = keys.files(plan, self._generations, self._values(), self._roots)

    def _warn(self, what: str, fix: str) -> None:
        self._rollout.note("warning", Message(what, fix), self._tenant.name)

    def _rotated(self) -> list[Generation]:
        names, now = self._wanted.plan.opened_names, self._rollout.clock()
        pods = self._rollout.view.running_pods(self._tenant.namespace)
        started = {name_of(pod): seconds(pod["metadata"]["creationTimestamp"]) for pod in pods}
        known = generations(self._api, self._namespace)
        found = authority.rotated(known, self._tenant.name, names, now, min(started.values(), default=None))
        newest, in_use = found[-1], [authority.serving(found, name) for name in names]
        older = some(pod for pod, at in started.items() if at < newest.made)
        untrusted = [name for name, one in zip(names, in_use) if one is newest]
        if older and untrusted and newest not in known:
            what = (
                f"the gateway shows a new certificate for {some(untrusted)}, and what runs in {older} may not trust it"
            )
            self._warn(what, "restart those pods, unless this run replaces them")
        elif older and (ends := min(one.ends for one in in_use)) - now < authority.RENEW_WITH:
            day = moment(ends - authority.GIVE_WAY_WITH)
            what = f"the team's CA is replaced on {day}, and {older} may not trust the new one"
            self._warn(what, "restart those pods before then")
        return found

    def _value(self, entry: Destination, credential: HostCredential) -> str:
        stored = stored_key(self._api, self._namespace, credential)
        if stored is None:
            secret, _, key = credential.secret.partition("/")
            create = f"kubectl create secret generic -n {self._namespace} {secret} --from-file={key}=FILE"
            fix = f"run {create}, and then {command('site', self._tenant.name)}"
            raise keys.UnusableKey(f"the key {credential.secret} is not in the namespace {self._namespace}", fix)
        return keys.header_value(entry, credential, stored)

    def _values(self) -> dict[str, str]:
        values = {}
        for name, (entry, credential) in self._wanted.plan.credentials.items():
            try:
                values[name] = self._value(entry, credential)
            except keys.UnusableKey as error:
                self._warn(f"requests to {entry} are refused, as {error.what}", error.fix)
                self._rollout.incomplete.append(self._tenant.name)
        return values

    def trust(self) -> list[Object]:
        """The ConfigMap that the team's pods mount, if they need one."""
        if not self._generations:
            return []
        live = self._api.find(objects.CONFIG_MAP.path(self._tenant.namespace, gateway.TRUST))
        body = keys.trust(self._generations, self._roots, live)
        return [self._wanted.owner.make(objects.CONFIG_MAP, gateway.TRUST, self._tenant.namespace, **body)]
