"""The workstations' records of names, as the controller keeps them.

Each is all that its host has recorded, so the newest replaces the others, and nothing is ever counted twice.
"""

from __future__ import annotations

import glob
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .._base import files
from .._base.commands import command
from .._base.errors import CageError, ignoring_damage
from .._base.stored import StoredFormat
from .._base.tally import Tally
from . import results
from .results import HostResult

FORMAT = StoredFormat()
FOLDER = "names"  # in cage_output
_LARGEST = 2**26


@dataclass
class HostNames:
    fleet: str
    host: str
    teams: dict[str, Tally]

    @classmethod
    def in_result(cls, result: HostResult) -> HostNames:
        teams = {team: record.names for team, record in result.teams.items() if record.names}
        return cls(result.fleet, result.host, teams if result.track == "workstation" else {})


def _read(path: str) -> HostNames | None:
    found = files.read(os.path.realpath(path), "/", _LARGEST)
    try:
        data = FORMAT.open(json.loads(found[0]), path) if found else None
        teams = {str(team): Tally.from_data(own) for team, own in data["teams"].items()} if data else {}
        return HostNames(str(data["fleet"]), str(data["host"]), teams) if data else None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise CageError(f"{path} is damaged", f"delete it, and run {command('collect')}") from None


def _newer(tallies: Mapping[str, Tally], known: Mapping[str, Tally]) -> dict[str, Tally]:
    return {team: own for team, own in tallies.items() if team not in known or own.is_newer_than(known[team])}


def save(names: HostNames, output: str, *, check_mode: bool) -> bool:
    """Returns whether it has calls that the kept record lacked. Teams that this run left out keep theirs."""
    stem = results.file_name(HostResult(names.fleet, names.host, "workstation"))
    path, known = os.path.join(os.path.realpath(output), FOLDER, stem), dict[str, Tally]()
    with ignoring_damage():
        known = (_read(path) or HostNames("", "", {})).teams
    newer = _newer(names.teams, known)
    if newer and not check_mode:
        teams = {team: tally.to_data() for team, tally in sorted({**known, **newer}.items())}
        data = {"format": FORMAT.version, "fleet": names.fleet, "host": names.host, "teams": teams}
        files.write(path, "/", json.dumps(data, separators=(",", ":")).encode() + b"\n", 0o640)
    return any(team not in known or tally.rows != known[team].rows for team, tally in newer.items())


def load(output: str) -> Iterator[HostNames | CageError]:
    for path in sorted(glob.glob(f"{glob.escape(output)}/{FOLDER}/*.json")):
        try:
            yield from filter(None, [_read(path)])
        except CageError as error:
            yield error


class NewestNames:
    """Keeps each host's newest record packed, so that a large fleet's fit in memory."""

    def __init__(self) -> None:
        self._packed: dict[tuple[str, str, str], tuple[float, bytes]] = {}
        self.faults: list[CageError] = []

    def take(self, found: Iterable[HostNames | HostResult | CageError]) -> None:
        for item in found:
            if isinstance(item, CageError):
                self.faults.append(item)
                continue
            names = item if isinstance(item, HostNames) else HostNames.in_result(item)
            for team, tally in names.teams.items():
                key = (names.fleet, names.host, team)
                if key not in self._packed or tally.is_newer_than(Tally(through=self._packed[key][0])):
                    self._packed[key] = (tally.through or 0, zlib.compress(json.dumps(tally.to_data()).encode(), 1))

    def of(self, fleet: str, host: str, team: str) -> Tally | None:
        found = self._packed.get((fleet, host, team))
        return Tally.from_data(json.loads(zlib.decompress(found[1]))) if found else None
