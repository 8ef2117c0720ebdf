"""What earlier releases stored, as kept in tests/stored."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.bed import cache

FOLDER = Path(__file__).with_name("stored")
_FIRST = "90633ad"


@dataclass(frozen=True)
class Release:
    folder: Path

    @property
    def variables(self):
        return yaml.safe_load((self.folder / "inventory.yml").read_text())["all"]["vars"]

    @property
    def every_key(self):
        """A policy's variables, and its fingerprints by team and track."""
        variables = yaml.safe_load((self.folder / "every-key.yml").read_text())
        return variables, json.loads((self.folder / "every-key.fingerprints.json").read_text())

    @property
    def ledgers(self):
        return self.folder / "host/var/lib/agentcage"


def first_release():
    """A checkout of 0.2.0, from the project's own history."""

    def unpack(target):
        archive = subprocess.run(["git", "archive", _FIRST], cwd=cache.REPO, capture_output=True, check=False)
        if archive.returncode:
            raise cache.Unavailable(f"this clone lacks the commit {_FIRST}")
        target.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", target], input=archive.stdout, check=True)

    return cache.built("release", _FIRST, unpack)


def stored(pattern):
    """The files of all releases that match."""
    found = sorted(FOLDER.glob(f"*/{pattern}"))
    assert found, pattern
    return found


def release_of(path):
    return Release(FOLDER / path.relative_to(FOLDER).parts[0])


def short(path):
    return f"{release_of(path).folder.name}-{path.stem}"


RELEASES = [release_of(path) for path in stored("inventory.yml")]
MOMENTS = stored("cluster/*.jsonl")
LEDGERS = stored("host/var/lib/agentcage/*.json")
LAUNCHER_POLICIES = stored("host/etc/agentcage/*.json")
RESULTS = stored("output/results/*.json")
REPORTS = stored("output/report.json")
