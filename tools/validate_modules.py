"""Runs ansible-test's validate-modules on a copy of the collection.

`ansible-test sanity` checks nothing in a tree of links and still exits 0, and it downloads a bootstrap script.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ansible_test

ROOT = Path(__file__).resolve().parents[1]
COLLECTION = "ansible_collections/agentcage/fleet"
CANARY = "plugins/modules/canary.py"


def main() -> int:
    checker = Path(ansible_test.__file__).parent / "_util/controller/sanity/validate-modules"
    modules = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("plugins/modules/*.py"))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, COLLECTION)
        for name in ("plugins", "meta"):
            shutil.copytree(ROOT / name, copy / name)
        shutil.copy(ROOT / "galaxy.yml", copy)
        # It reports only faults, so a module with a known one shows that it looked.
        (copy / CANARY).write_text((copy / "plugins/modules/bubblewrap.py").read_text().replace("16384}", "1}"))
        done = subprocess.run(
            [
                sys.executable,
                checker / "validate.py",
                "--format=json",
                "--arg-spec",
                "--collection",
                COLLECTION,
                *modules,
                CANARY,
            ],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": str(checker), "ANSIBLE_COLLECTIONS_PATH": folder},
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
    reports = json.loads(done.stdout)
    if "doc-default-does-not-match-spec" not in str(reports.pop(CANARY, None)):
        sys.exit("validate-modules missed a planted fault, so its result means nothing.")
    faults = [
        f"{path}: {error['code']}: {error['msg']}" for path, report in reports.items() for error in report["errors"]
    ]
    print(*faults, f"validate-modules: {len(modules)} modules checked, {len(faults)} errors", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
