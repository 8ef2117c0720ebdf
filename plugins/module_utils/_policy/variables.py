"""The `cage_*` variables by name, and the slips that leave one of them unread."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from .._base.errors import Message
from .._base.notes import Note
from .._base.suggestions import is_typo, nearest
from .egress import Track
from .floor import FLOOR
from .problems import Problem
from .team import TEAM
from .values import BOOLEAN, DURATION

TEAM_PREFIX, OVERRIDES_PREFIX = "cage_team_", "cage_overrides_"


def _prefixed(words: str) -> tuple[str, ...]:
    return tuple(f"cage_{word}" for word in words.split())


_POLICY = _prefixed("defaults floor only fleet users cluster_facts gate_identities pilot")
_POLICY += _prefixed("upstream_proxy ca_certificates gateway_image gateway_pull_secrets quarantined")
# Playbooks and roles read these. Their values are checked before anything changes.
SETTINGS = {
    **dict.fromkeys(_prefixed("stale_after pull_every"), DURATION),
    **dict.fromkeys(_prefixed("report_keep report_gather may_be_offline fail_on_drift fail_on_unknown"), BOOLEAN),
    **dict.fromkeys(_prefixed("fail_on_open delete_pods render_gated"), BOOLEAN),
}
# A near miss of one of these would change what is caged, or where, so it stops the run. Of any other, it only warns.
_VITAL = (*_POLICY, *_prefixed("kubeconfig context connection output approved_digest webhook events_dest"))
ALL = (
    *_VITAL,
    *SETTINGS,
    *_prefixed("canary_image canary_pull_secrets results report_dest upload_headers shared_credential sliced workflow"),
    *_prefixed("reason base events_headers"),
    *_prefixed("pull_url pull_branch pull_inventory pull_verify_commit pull_result_dest"),
    *_prefixed("awx_credentials awx_image awx_inventory awx_inventory_path awx_kubeconfig awx_organization"),
    *_prefixed("awx_prefix awx_schedules awx_scm_branch awx_scm_credential awx_scm_url awx_slices"),
)


def team_of(name: str) -> str | None:
    prefixes = (prefix for prefix in (TEAM_PREFIX, OVERRIDES_PREFIX) if name.startswith(prefix))
    return next((name.removeprefix(prefix) for prefix in prefixes), None)


def is_read(name: str) -> bool:
    """Whether resolving a policy takes this variable's value."""
    return name in _POLICY or name in SETTINGS or team_of(name) is not None


def _unknown(names: Sequence[str]) -> list[str]:
    return [name for name in names if name not in ALL and team_of(name) is None]


def _vital_near(name: str, unset: Sequence[str]) -> str | None:
    team, _, last = name.removeprefix("cage_").rpartition("_")
    if last == "overrides":
        return f"{OVERRIDES_PREFIX}{team or '<team>'}"
    near = nearest(name, _VITAL, cutoff=0.88)
    if near and abs(len(near) - len(name)) <= 2:
        return near
    first, _, team = name.removeprefix("cage_").partition("_")
    prefix = nearest(first, ("team", "overrides"), cutoff=0.75)
    return next((f"cage_{word}" for word in unset if word in name), prefix and f"cage_{prefix}_{team or '<team>'}")


def misspelt(names: Sequence[str], tracks: Sequence[Track]) -> Iterator[Problem]:
    """Users may have `cage_*` variables of their own, so only a near miss of ours is an error.

    While a variable that chooses the cluster is unset, any name with its word in it counts as a near miss.
    """
    unset = [word for word in ("context", "kubeconfig") if "cluster" in tracks and f"cage_{word}" not in names]
    for name in _unknown(names):
        meant = _vital_near(name, unset)
        if meant:
            yield Problem(None, name, "nothing reads this variable", f"rename it to {meant}")


def _warning(what: str, fix: str, team: str | None = None) -> Note:
    return Note("warning", str(Message(what, fix)), team)


def near_misses(names: Sequence[str]) -> Iterator[Note]:
    for name in _unknown(names):
        meant = nearest(name, (ours for ours in ALL if is_typo(name, ours)))
        if meant:
            yield _warning(f"nothing reads the variable {name}", f"rename it to {meant}, if that is what you meant")


def outdented(values: Mapping[str, Any], defined: Container[str]) -> Iterator[Note]:
    """Keys that have lost their indent become variables of their own, and leave their mapping empty or short."""
    for name, value in values.items():
        if name == "cage_floor":
            keys = [key for key in FLOOR.keys if value is None or key != "exceptions"]  # anyone may have that one
        else:
            keys = list(TEAM.keys) if value is None and (name == "cage_defaults" or team_of(name)) else []
        strays = ", ".join(key for key in keys if key in defined)
        if strays:
            what = f"{name} lacks what is set beside it, where nothing reads it: {strays}"
            yield _warning(what, f"indent that under {name}", team_of(name))


def cut_short(extra: Mapping[str, Any]) -> Iterator[Note]:
    """`-e "cage_only=a, b"` ends the value at the space, and Ansible keeps the rest as `_raw_params`."""
    only, rest = extra.get("cage_only"), extra.get("_raw_params")
    if isinstance(only, str) and rest:
        whole = ",".join(f"{only} {rest}".replace(",", " ").split())
        yield _warning(
            f"cage_only is '{only}', as -e ends a value at a space and has left out '{rest}'",
            f"write -e cage_only={whole}",
        )
