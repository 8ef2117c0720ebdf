"""Whether the agents' ServiceAccounts can change anything."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from ..._controls.trials import Trial, canary, setting
from ..._manifests.objects import Kind, Object, annotations_of, identity, name_of, namespace_of
from ..._policy.problems import CageError, some
from ..survey import Survey
from .pods import RIGHTS

_RBAC = "rbac.authorization.k8s.io/v1"
KINDS = tuple(
    Kind(_RBAC, name, f"{name.lower()}s") for name in ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")
)
REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews")
_READS = {"get", "list", "watch", "use"}
# Asked of the server too, because RBAC need not be its only authorizer.
_WRITES = (
    ("create", "", "pods"),
    ("create", "", "pods/exec"),
    ("update", "", "configmaps"),
    ("create", "", "secrets"),
    ("patch", "apps", "deployments"),
    ("delete", "networking.k8s.io", "networkpolicies"),
    ("delete", "cilium.io", "tracingpoliciesnamespaced"),
    ("create", "rbac.authorization.k8s.io", "rolebindings"),
)
# Calico grants these to everyone, and its own server then decides by tier.
_PASSTHROUGH = ("calico-tiered-policy-passthrough", "tigera-tiered-policy-passthrough")
_FIX = "take the ServiceAccount out of that binding; changes go by pull request"


def _groups(namespace: str) -> list[str]:
    return ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{namespace}"]


def _names(binding: Object, namespace: str, account: str) -> bool:
    # The platform's own grants to everyone let them ask about themselves, or use a kind of build.
    built_in = "rbac.authorization.kubernetes.io/autoupdate" in annotations_of(binding)
    groups = [group for group in _groups(namespace) if not (built_in and group == "system:authenticated")]
    meant = {("User", f"system:serviceaccount:{namespace}:{account}"), *(("Group", group) for group in groups)}
    return any(
        (subject["name"], subject.get("namespace") or namespace_of(binding)) == (account, namespace)
        if subject["kind"] == "ServiceAccount"
        else (subject["kind"], subject["name"]) in meant
        for subject in binding.get("subjects") or ()
    )


def _writes(role: Object) -> Iterator[str]:
    for rule in role.get("rules") or ():
        core = bool({"", "*"} & set(rule.get("apiGroups") or ()))
        for verb, resource in itertools.product(rule["verbs"], rule.get("resources") or ()):
            # exec is reached by GET, over a WebSocket.
            runs = verb == "get" and (resource.endswith(("/exec", "/attach", "/proxy")) or (resource == "*" and core))
            if runs or (verb not in _READS and not resource.endswith("reviews")):
                yield f"{verb} {resource}"


def bindings(survey: Survey, namespace: str, accounts: Iterable[str]) -> Trial:
    lists = [survey.if_readable(kind) for kind in KINDS]
    if None in lists:
        raise CageError(f"we may not list roles and their bindings. Fix: {RIGHTS}")
    items, faults = [item for listed in lists for item in listed or ()], []
    roles = {(item["kind"], namespace_of(item), name_of(item)): item for item in items if "roleRef" not in item}
    for account, binding in itertools.product(accounts, (item for item in items if "roleRef" in item)):
        if _names(binding, namespace, account) and binding["roleRef"]["name"] not in _PASSTHROUGH:
            kind = binding["roleRef"]["kind"]
            role = roles.get((kind, namespace_of(binding) if kind == "Role" else None, binding["roleRef"]["name"]))
            writes = list(_writes(role or {}))
            faults += [f"{identity(binding)} lets {account} {some(writes)}"] if writes else []
    return setting("no_push", "Read the ServiceAccounts' bindings", faults, _FIX, "none grants a write")


def reviews(survey: Survey, namespace: str, accounts: Iterable[str]) -> Iterator[Trial]:
    def may(account: str, verb: str, group: str, resource: str) -> bool:
        plural, _, below = resource.partition("/")
        attributes = {"namespace": namespace, "verb": verb, "group": group, "resource": plural, "subresource": below}
        spec = {"user": f"system:serviceaccount:{namespace}:{account}", "groups": _groups(namespace)}
        review = {
            "apiVersion": REVIEW.api_version,
            "kind": REVIEW.kind,
            "spec": {**spec, "resourceAttributes": attributes},
        }
        return bool(survey.api.request("POST", REVIEW.path(), review)["status"]["allowed"])

    for account in accounts:
        allowed = [f"{verb} {resource}" for verb, group, resource in _WRITES if may(account, verb, group, resource)]
        twin = may(account, "create", REVIEW.group, "selfsubjectaccessreviews")
        yield canary(
            "no_push",
            f"Ask the API server whether {account} may write",
            breach=f"it may {some(allowed)}" if allowed else None,
            doubt=None if twin else "it may not even ask about itself, as everyone may",
            held=f"it may do none of {len(_WRITES)} writes, and may ask about itself",
            fix=_FIX,
        )
