"""Writes the report's files, and their dated copies."""

from __future__ import annotations

import base64
import gzip
import json
import os
from typing import Any

from .._base import files
from .._base.words import inert, some
from . import junit, metrics, page
from .document import FleetReport


def render(report: FleetReport) -> dict[str, bytes]:
    return {
        "report.html": page.render(report),
        "report.json": json.dumps(report, separators=(",", ":")).encode() + b"\n",
        "junit.xml": junit.render(report),
        "metrics.prom": metrics.render(report),
    }


def artifact(report: FleetReport, rendered: dict[str, bytes]) -> dict[str, Any]:
    packed = {name: base64.b64encode(gzip.compress(content, 6)).decode() for name, content in rendered.items()}
    first = [
        {**item, "text": inert(item["text"]), "fix": inert(item["fix"]), "hosts": some(item["hosts"])}
        for item in report["attention"][:20]
    ]
    return {"generated": report["generated"], "counts": report["counts"], "attention": first, "files": packed}


def paths(folder: str, report: FleetReport, name: str, *, keep: bool) -> list[str]:
    dated = [f"archive/{report['generated'].replace(':', '')}/{name}"] if keep else []
    return [os.path.join(folder, path) for path in (name, *dated)]


def write(folder: str, report: FleetReport, rendered: dict[str, bytes], *, keep: bool) -> None:
    """They name every weak spot of the fleet, so they are not for all users of the controller."""
    for name, content in rendered.items():
        for path in paths(os.path.realpath(folder), report, name, keep=keep):
            files.write(path, "/", content, 0o640)
