"""Asks the API server, by dry run, what it would do with bad pods."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._base.commands import command
from ..._base.errors import CageError
from ..._controls.trials import Trial, canary
from ..._kube.api import Api, ApiError, Refusal
from ..._manifests import baseline, objects
from ..._manifests.canary import bad_pods
from ..._manifests.objects import Object
from ..rollout.rollout import Tenant
from .pods import RIGHTS


def _ask(api: Api, pod: Object) -> tuple[Object | None, str]:
    """The pod as it would be stored, or else why it is refused."""
    pod = {**pod, "metadata": {**pod["metadata"], "name": f"{objects.CANARY_NAME}-dry-run"}}
    try:
        return api.request("POST", objects.POD.path(objects.namespace_of(pod)), pod, {"dryRun": "All"}), ""
    except ApiError as error:
        if error.refusal is Refusal.NO_RIGHTS:
            raise CageError("these credentials may not create pods", RIGHTS) from None
        if error.status not in (400, 403, 422):
            raise
        # The quota is asked last, so a pod that it refuses has passed the rest.
        return (pod, "") if error.refusal is Refusal.QUOTA else (None, error.what)


def _bad_pods(api: Api, tenant: Tenant, good: Object) -> Iterator[Trial]:
    admitted, refusal = _ask(api, good)
    for control, fault, pod in bad_pods(good, tenant.cluster):
        stored = _ask(api, pod)[0]
        found = baseline.violations(stored, tenant.cluster, good["spec"].get("runtimeClassName")) if stored else {}
        yield canary(
            control,
            f"Ask admission about a pod with {fault}",
            breach="the pod is admitted" if control in found.values() else None,
            doubt=None if admitted else f"a good pod is refused too: {refusal}",
            held="a webhook takes the fault out" if stored else "the pod is refused, and admitted without that fault",
            fix="remove cluster.adopt" if tenant.cluster.adopt else f"run {command('site', tenant.name)}",
        )


def _exempt_classes(api: Api, good: Object, classes: Sequence[str]) -> Iterator[Trial]:
    """The API server can be told to exempt a RuntimeClass from Pod Security, and no object shows that."""
    volumes = [*good["spec"]["volumes"], {"name": "bad", "hostPath": {"path": "/var/empty"}}]
    for name in classes:
        stored = _ask(api, {**good, "spec": {**good["spec"], "runtimeClassName": name, "volumes": volumes}})[0]
        if stored and baseline.escapes(stored["spec"]):
            tried = f"Ask admission about a pod with a hostPath in the RuntimeClass {name}"
            yield Trial(
                "no_escape", tried, "failed", "the pod is admitted", "take the class out of Pod Security's exemptions"
            )


def trials(api: Api, tenant: Tenant, good: Object, classes: Sequence[str]) -> Iterator[Trial]:
    found = list(_bad_pods(api, tenant, good))
    yield from found
    holds = all(trial.state == "verified" for trial in found if trial.control == "no_escape")
    if holds and tenant.cluster.isolation == "shared":
        yield from _exempt_classes(api, good, classes)
