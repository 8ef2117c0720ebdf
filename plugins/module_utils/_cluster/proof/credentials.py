"""The credentials that a team's pods are given, as far as their specs tell."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..._base import variables
from ..._base.words import some
from ..._controls.trials import Trial, for_all, setting
from ..._jail.exposure import within
from ..._manifests.baseline import containers_of
from ..._manifests.canary import TOKEN
from ..._manifests.gateway import PLACEHOLDER
from ..._manifests.objects import Object, dig
from ..._manifests.pod import HOME
from ..._policy.floor import FloorException
from ..._tetragon.observe import spellings
from ..._tetragon.rules import Rules

# Pod specs, by what a message calls each.
Specs = Mapping[str, Object]

_TRIED = "Read what the pods are given"
_PUSH_FILES = {".ssh", ".git-credentials", ".gitconfig", "gitconfig", ".config/git", ".netrc", "gh", "glab-cli"}
_EXCEPTION = "or add an exception to cage_floor (rule: grant, value: push_credentials)"


def _push_variables(spec: Object) -> list[str]:
    return [
        variable["name"]
        for container in containers_of(spec)
        for variable in container.get("env") or ()
        if variable.get("value") != PLACEHOLDER
        and variables.holds_push_credential(
            variable["name"],
            None if "valueFrom" in variable else variable.get("value", ""),
            from_secret=bool(dig(variable, "valueFrom", "secretKeyRef")),
        )
    ]


def _whole_secrets(spec: Object) -> list[str]:
    """Those whose every key becomes a variable."""
    sources = (source for container in containers_of(spec) for source in container.get("envFrom") or ())
    return [source["secretRef"]["name"] for source in sources if "secretRef" in source]


def _secret_mounts(spec: Object) -> Iterator[tuple[str, Object, list[str]]]:
    """Each Secret, with a mount of it and the files that its `items` name."""
    mounts = [mount for container in containers_of(spec) for mount in container.get("volumeMounts") or ()]
    for volume in spec.get("volumes") or ():
        for source in filter(None, (dig(s, "secret") for s in (volume, *(dig(volume, "projected", "sources") or ())))):
            secret = source.get("secretName") or source.get("name")
            files = [item["path"] for item in source.get("items") or ()]
            yield from ((secret, mount, files) for mount in mounts if secret and mount["name"] == volume["name"])


def _mounted_secrets(spec: Object) -> Iterator[tuple[str, str]]:
    """Each Secret, with a path at which it is mounted."""
    return ((secret, mount["mountPath"].rstrip("/")) for secret, mount, _ in _secret_mounts(spec))


def _where_git_looks(spec: Object, enforced: Rules | None) -> Iterator[tuple[str, str]]:
    """Each Secret, with a path at which git may find it and Tetragon doesn't stop that."""
    for secret, mount, files in _secret_mounts(spec):
        folder, part = mount["mountPath"].rstrip("/"), mount.get("subPath")
        # Each path, with the one that the kernel reports: a whole volume keeps its files behind links.
        if part:
            below = [folder + file.removeprefix(part) for file in files if file.startswith(f"{part}/")]
            paths = {path: f"{path}/key" for path in below or [folder]}
        else:
            paths = {f"{folder}/{file}": f"{folder}/..data/{file}" for file in files} or {folder: f"{folder}/key"}
        for path, opened in paths.items():
            looked_at = path == HOME or any(f"/{name}/" in f"{path}/" for name in _PUSH_FILES)
            if looked_at and not (enforced and enforced.secret_for(opened)):
                yield secret, path


def given_secrets(spec: Object) -> set[str]:
    env = (variable for container in containers_of(spec) for variable in container.get("env") or ())
    named = filter(None, (dig(variable, "valueFrom", "secretKeyRef", "name") for variable in env))
    return {*named, *_whole_secrets(spec), *(secret for secret, _ in _mounted_secrets(spec))}


def pushing(specs: Specs, exception: FloorException | None, enforced: Rules | None) -> list[Trial]:
    """Nothing, if no pod is given what could push."""
    sure = [f"{who} gets {name}" for who, spec in specs.items() for name in _push_variables(spec)]
    maybe = [f"{who} gets all of the Secret {name}" for who, spec in specs.items() for name in _whole_secrets(spec)]
    maybe += [
        f"{who} has the Secret {secret} at {path}"
        for who, spec in specs.items()
        for secret, path in _where_git_looks(spec, enforced)
    ]
    if exception and (sure or maybe):
        seen = f"{some([*sure, *maybe])}, by the floor's exception until {exception.until}"
        return [Trial("no_push", _TRIED, "not_applicable", seen)]
    if sure:
        return [setting("no_push", _TRIED, sure, f"take that credential away, {_EXCEPTION}")]
    if maybe:
        fix = f"give the pod only the keys that it needs, each as a variable, {_EXCEPTION}"
        return [Trial("no_push", _TRIED, "unknown", f"{some(maybe)}, which may hold a credential that pushes", fix)]
    return []


def without_claims_of_no_push(trials: Sequence[Trial]) -> list[Trial]:
    """Beside a credential that may push, only what is wrong is still worth saying."""
    return [trial for trial in trials if trial.control != "no_push" or trial.state not in ("configured", "verified")]


def secrets(specs: Specs, *, token_allowed: bool) -> Iterator[Trial]:
    """Admission can't tell a Secret that holds a token from any other."""
    places = spellings([TOKEN, TOKEN.rpartition("/")[0]])
    tokens = [
        f"{who} has the Secret {secret} where a ServiceAccount's token goes"
        for who, spec in specs.items()
        for secret, path in _mounted_secrets(spec)
        if any(within(path, place) for place in places)
    ]
    if tokens and not token_allowed:
        yield setting("secrets", _TRIED, tokens, "take that volume away, or set cluster.token: true")


def unread(specs: Specs) -> Iterator[Trial]:
    """A Secret may hold a token, or a credential that pushes, under any name."""
    given = sorted({name for spec in specs.values() for name in given_secrets(spec)})
    if given:
        seen = f"what the Secrets that pods get hold is not read: {some(given)}"
        yield from for_all(("secrets", "no_push"), _TRIED, "not_applicable", seen)
