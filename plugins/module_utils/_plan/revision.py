"""An inventory as a git revision has it."""

from __future__ import annotations

import os
from collections.abc import Sequence

from .._base.errors import CageError
from .._base.processes import run


def _git(folder: str, *words: str, index: str | None = None) -> str:
    done = run(["git", *words], {**os.environ, **({"GIT_INDEX_FILE": index} if index else {})}, cwd=folder)
    if done.returncode:
        what = f"cage_base is neither a path nor a revision that git can read in {folder} ({done.stderr.strip()})"
        raise CageError(what, "correct it; in a shallow clone, fetch that revision first")
    return done.stdout.strip()


def sources_at(revision: str, sources: Sequence[str], scratch: str) -> list[str]:
    """Puts the revision's files in `scratch`, and changes nothing in the repository.

    A source outside the repository stays as it is. One that the revision doesn't have is left out.
    """
    first = os.path.realpath(sources[0])
    top = _git(first if os.path.isdir(first) else os.path.dirname(first), "rev-parse", "--show-toplevel")
    tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    _git(top, "read-tree", tree, index=f"{scratch}/index")
    _git(top, "checkout-index", "--all", f"--prefix={scratch}/tree/", index=f"{scratch}/index")
    paths = {source: os.path.relpath(os.path.realpath(source), top) for source in sources}
    then = (source if path.startswith("../") else f"{scratch}/tree/{path}" for source, path in paths.items())
    return list(filter(os.path.exists, then))
