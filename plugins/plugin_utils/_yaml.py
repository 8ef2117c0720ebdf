"""YAML as people want to read it: keys in their order, and no anchors."""

from __future__ import annotations

import re
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# Kubernetes' parser reads more bare words as booleans and numbers than PyYAML does. Knowing them, PyYAML quotes them.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"^[yYnN]$"), list("yYnN"))
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?([0-9_.]+([eE][-+]?[0-9_]+)?|0[oObBxX][0-9a-fA-F_]+)$"),
    list("-+0123456789."),
)


def dump(*documents: Any) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, explicit_start=len(documents) > 1, width=120)


def diff_of(name: str, before: Any, after: Any) -> dict[str, str]:
    sides = {"before": dump(before) if before else "", "after": dump(after) if after else ""}
    return {"before_header": name, "after_header": name, **sides}
