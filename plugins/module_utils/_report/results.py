"""One host's records for one track, as a file or as one line of text. They may come from anywhere."""

from __future__ import annotations

import base64
import glob
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from .._base import files
from .._base.commands import command
from .._base.errors import CageError, ignoring_damage
from .._base.quarantine import QuarantineLog
from .._base.stored import Data, StoredFormat
from .._base.tally import Tally
from .._base.words import printable
from .._controls.records import Findings, TeamRecord, newest
from .._gate.standing import Standing
from .._policy.egress import TRACKS

FORMAT = StoredFormat()
_LARGEST = 2**26  # bytes; 500 teams on a cluster take a quarter of that
ResultKey = tuple[str, str, str]  # fleet, host and track


def _record_to_data(record: TeamRecord) -> Data:
    return {
        "look": record.look.to_data(),
        "probe": record.probe and record.probe.to_data(),
        "drift": record.drift,
        "gate": record.gate and record.gate.to_data(),
        **({"names": record.names.to_data()} if record.names else {}),
        **({"quarantine": record.quarantine.to_text()} if record.quarantine.orders else {}),
    }


def _record_from_data(data: Data) -> TeamRecord:
    return TeamRecord(
        look=Findings.from_data(data["look"]),
        probe=Findings.from_data(data["probe"]) if data["probe"] else None,
        drift=list(map(printable, data["drift"])),
        gate=Standing.from_data(data["gate"]) if data["gate"] else None,
        names=Tally.from_data(data["names"]) if data.get("names") else None,
        quarantine=QuarantineLog.from_text(data.get("quarantine"), "the result's note of it"),
    )


@dataclass
class HostResult:
    fleet: str
    host: str
    track: str
    teams: dict[str, TeamRecord] = field(default_factory=dict)

    @property
    def key(self) -> ResultKey:
        return self.fleet, self.host, self.track

    def absorb(self, other: HostResult, now: float) -> None:
        for team, record in other.teams.items():
            self.teams[team] = newest(self.teams.get(team, record), record, now)

    def to_bytes(self) -> bytes:
        teams = {name: _record_to_data(record) for name, record in sorted(self.teams.items())}
        data = {"format": FORMAT.version, **vars(self), "teams": teams}
        return json.dumps(data, separators=(",", ":")).encode() + b"\n"

    def packed(self) -> str:
        """Small, and with nothing in it that a template would read."""
        return base64.b64encode(zlib.compress(self.to_bytes())).decode()


def parse(content: bytes, source: str) -> HostResult:
    try:
        data = FORMAT.open(json.loads(content), source)
        teams = {name: _record_from_data(record) for name, record in data["teams"].items()}
        if data["track"] not in TRACKS:
            raise ValueError("not a track")
        return HostResult(str(data["fleet"]), str(data["host"]), data["track"], teams)
    except (ArithmeticError, AttributeError, LookupError, OSError, RecursionError, TypeError, ValueError):
        raise CageError(f"{source} is damaged, or not a result", f"delete it, and run {command('verify')}") from None


def unpack(text: str, source: str) -> HostResult:
    try:
        return parse(zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST), source)
    except (TypeError, ValueError, zlib.error):
        raise CageError(f"{source} is not a result", "run the job verify again") from None


def _read(path: str) -> HostResult | None:
    found = files.read(os.path.realpath(path), "/", _LARGEST)
    return parse(found[0], path) if found else None


def file_name(result: HostResult) -> str:
    host = re.sub(r"^\.", "%2E", quote(result.host, safe=""))
    return f"{host}.{result.track}.{result.fleet}.json"


def save(result: HostResult, folder: str, now: float) -> str:
    """Teams that this run left out keep their records."""
    path, merged = os.path.join(os.path.realpath(folder), file_name(result)), HostResult(*result.key)
    with ignoring_damage():
        merged.absorb(_read(path) or merged, now)
    merged.absorb(result, now)
    files.write(path, "/", merged.to_bytes(), 0o640)
    return path


def load(places: Iterable[str]) -> Iterator[HostResult | CageError]:
    """Each place is a file or a folder of them. One bad file doesn't hide the others."""
    for place in map(os.path.expanduser, places):
        if not os.path.exists(place):
            yield CageError(f"{place} isn't there", "correct that path in cage_results")
        for path in sorted(glob.glob(f"{glob.escape(place)}/*.json")) if os.path.isdir(place) else [place]:
            try:
                if result := _read(path):
                    yield result
            except CageError as error:
                yield error
