"""The launcher as a host gets it: a copy of its source, a script for each name that starts it, and the shells' files.

Each version of the source has a package of its own. An upgrade writes the new one beside the old, points the scripts at
it and only then deletes the old, so an agent that starts meanwhile finds one whole version.
"""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import json
import pkgutil
import re
import shlex
from collections.abc import Iterable, Iterator
from types import ModuleType

from .._base.files import digest
from .._jail import launcher
from .._jail.launcher_policy import POLICIES
from .._jail.places import BIN, CAGED, ENTER, HOME, JAIL_BIN, RUN, WHY
from .permissions import MANAGED
from .plan import File

_ROOT = launcher.__name__.removesuffix("_jail.launcher")
_RELATIVE_IMPORT = re.compile(r"^ *(from \.[\w.]* import (?:\([^)]*\)|.*))", re.MULTILINE)  # parsing all is slow


def script(name: str, names: Iterable[str] = ()) -> str:
    """One of the files in scripts/."""
    text = (pkgutil.get_data(__name__.rpartition(".")[0], f"scripts/{name}") or b"").decode()
    for word, value in {"BIN": BIN, "JAIL_BIN": JAIL_BIN, "POLICIES": POLICIES, "NAMES": " ".join(names)}.items():
        text = text.replace(f"@{word}@", value)
    return f"# {MANAGED}\n{text}"


def _imported_by(module: ModuleType) -> Iterator[ModuleType]:
    """The collection's own modules, which it imports relatively."""
    for node in ast.parse("\n".join(_RELATIVE_IMPORT.findall(inspect.getsource(module)))).body:
        if isinstance(node, ast.ImportFrom):
            origin = importlib.import_module("." * node.level + (node.module or ""), module.__package__)
            if hasattr(origin, "__path__"):
                yield from (importlib.import_module(f"{origin.__name__}.{alias.name}") for alias in node.names)
            else:
                yield origin


@functools.cache
def _sources() -> dict[str, str]:
    """The launcher and all that it imports, by their paths in the package."""
    sources, waiting = {"__init__.py": ""}, [launcher]
    while waiting:
        module = waiting.pop()
        path = module.__name__.removeprefix(_ROOT).replace(".", "/") + ".py"
        if path not in sources:
            sources[path] = inspect.getsource(module)
            sources[f"{path.rpartition('/')[0]}/__init__.py"] = ""
            waiting += _imported_by(module)
    return dict(sorted(sources.items()))


class LauncherProgram:
    def __init__(self) -> None:
        self._package = f"agentcage_{str(digest(json.dumps(_sources()).encode()))[:12]}"

    def source_files(self) -> list[File]:
        top = f"{HOME}/{self._package}"
        return [File(f"{top}/{path}", text, private=True, compiled=True) for path, text in _sources().items()]

    @staticmethod
    def jail_files(programs: Iterable[str]) -> Iterator[File]:
        yield File(f"{JAIL_BIN}/git", f"#!/bin/sh\n{script('git.sh')}", mode=0o755)
        in_the_jail = f"echo '{WHY}: run it outside the jail, which cannot read the record.' >&2; exit 1"
        yield File(f"{JAIL_BIN}/{WHY}", f"#!/bin/sh\n# {MANAGED}\n{in_the_jail}\n", mode=0o755)
        for name in (prefix + program for program in (*programs, RUN) for prefix in ("", CAGED)):
            yield File(f"{ENTER}/{name}", f"#!/bin/sh\n{script('enter.sh')}", mode=0o755)

    def scripts(self, python: str, names: Iterable[str]) -> Iterator[File]:
        start = f"import sys; sys.path.append('{HOME}'); from {self._package}._jail.launcher import main; "
        start += "main(sys.argv[1], sys.argv[2:])"
        for name in names:
            # -I keeps the project's own files off Python's path, and -S those of the host's other packages.
            command = f'exec {shlex.quote(python)} -IBS -c "{start}" {name} "$@"'
            yield File(f"{BIN}/{name}", f"#!/bin/sh\n# {MANAGED}\n{command}\n", mode=0o755)
