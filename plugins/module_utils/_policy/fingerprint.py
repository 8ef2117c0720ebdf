"""A digest of what a team's controls are judged by. A stored result counts only while it is the same."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from .cluster import Cluster
from .egress import TRACKS, Destination, Track
from .kinds import Section, keys_of, plain
from .team import Team
from .workstation import Project, Workstation

_NOT_CAGE = ("gate", "stage", "evidence", "workloads", "quota", "commands")
# Stored fingerprints hold these keys even at their defaults, so the table never changes. Any other key counts only
# when it is set to something else, and so adding one to the schema voids no result.
_ALWAYS_COUNTED: dict[type[Section], tuple[str, ...]] = {
    Destination: ("host", "cidr", "service", "namespace", "selector", "ports", "protocol", "tracks"),
    Project: ("path", "command", "rw_maps", "ro_maps", "mask", "lockdown"),
    Workstation: (
        *("agents", "projects", "env", "private_hosts", "local_ports", "launchers", "direct_launch"),
        *("devcontainer", "devcontainer_image", "devcontainer_network"),
    ),
    Cluster: (
        *("namespace", "selector", "isolation", "runtime_handler", "runtime_class", "token", "adopt"),
        *("secret_paths", "on_violation", "replace_policies"),
    ),
}


def _counted_keys(section: Section, without: Sequence[str] = ()) -> dict[str, Any]:
    always = _ALWAYS_COUNTED.get(type(section), ())
    counted = {}
    for name, key in keys_of(type(section)).items():
        value = getattr(section, name)
        if name not in without and (key.is_stated(value) if name in always else value != key.finished_default):
            counted[name] = _counted(value)
    return counted


def _counted(value: Any) -> Any:
    if isinstance(value, Section):
        return _counted_keys(value)
    if isinstance(value, Mapping):
        return {name: _counted(item) for name, item in value.items()}
    return [_counted(item) for item in value] if isinstance(value, tuple) else plain(value)


def of_team(team: Team, track: Track, users: Sequence[str]) -> str:
    """The gate and the reasons are no part of it."""
    section = _counted_keys(getattr(team, track), without=_NOT_CAGE)
    egress = [{**_counted_keys(entry), "reason": None, "until": None} for entry in team.destinations(track)]
    for_both_tracks = _counted_keys(team, without=("egress", *TRACKS))
    parts = [section, egress, users, *([for_both_tracks] if for_both_tracks else [])]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
