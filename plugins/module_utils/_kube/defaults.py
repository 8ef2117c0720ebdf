"""What the API server adds to an object. Knowing it spares a dry run; for anything else the server is asked."""

from __future__ import annotations

from typing import Any

from .._manifests.objects import Object, kind_of

_KNOWN = {
    "creationTimestamp": None,
    "defaultMode": 420,
    "dnsPolicy": "ClusterFirst",
    "failedJobsHistoryLimit": 1,
    "metadata": {},
    "progressDeadlineSeconds": 600,
    "restartPolicy": "Always",
    "revisionHistoryLimit": 10,
    "schedulerName": "default-scheduler",
    "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
    "successfulJobsHistoryLimit": 3,
    "suspend": False,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}


def _pull_policy(image: str) -> str:
    name, _, digest = image.rpartition("/")[2].partition("@")
    tag = name.partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"


def _is_default(parent: Object, name: str, *, only_blanks: bool) -> bool:
    value = parent[name]
    if only_blanks:
        return value is False or value == ""
    if name == "serviceAccount":  # the older name of the same field
        return bool(value == parent.get("serviceAccountName"))
    if name == "imagePullPolicy":
        return bool(value == _pull_policy(parent["image"]))
    if name == "restartPolicy" and "containers" not in parent:  # it makes an init container a sidecar
        return False
    return name in _KNOWN and value == _KNOWN[name]


def _same(wanted: Any, live: Any, *, only_blanks: bool) -> bool:
    if wanted == live:
        return True
    if isinstance(wanted, dict) and isinstance(live, dict):
        kept = {name: value for name, value in wanted.items() if (name, value) != ("readOnly", False) or name in live}
        added = all(_is_default(live, name, only_blanks=only_blanks) for name in live.keys() - wanted.keys())
        return added and all(
            name in live and _same(value, live[name], only_blanks=only_blanks) for name, value in kept.items()
        )
    lists = isinstance(wanted, list) and isinstance(live, list) and len(wanted) == len(live)
    return lists and all(_same(*pair, only_blanks=only_blanks) for pair in zip(wanted, live))


def same_spec(wanted: Object, live: Object) -> bool:
    """Whether the live spec is the wanted one with the server's defaults."""
    return _same(wanted.get("spec"), live.get("spec"), only_blanks=kind_of(wanted).has_blank_defaults)
