"""Ansible's own ansible-playbook, spared the work that an earlier launch of the same test session has done.

Each launch parses Ansible's routing table, compiles the collection and packs every module anew, and the host then
compiles the whole pack for every task. Here the launches share those results, in the folder AGENTCAGE_LAUNCHES.
"""

import base64
import dataclasses
import functools
import gc
import hashlib
import io
import marshal
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

KEPT = Path(os.environ["AGENTCAGE_LAUNCHES"])
# Bytecode is made for this one. A host with another version of Python ignores it.
HOST_PYTHON = os.environ.get("AGENTCAGE_HOST_PYTHON", sys.executable)
POLL_SECONDS = 0.01


def place_of(*inputs):
    return KEPT / hashlib.sha256(repr(inputs).encode()).hexdigest()


def kept(make, *inputs):
    """What `make` returns, which must depend on the inputs alone."""
    path = place_of(*inputs)
    if not path.exists():
        own = path.with_suffix(f".{os.getpid()}")
        own.write_bytes(marshal.dumps(make()))
        own.replace(path)
    return marshal.loads(path.read_bytes())


def with_bytecode(packed):
    pack = io.BytesIO(base64.b64decode(packed))
    with zipfile.ZipFile(pack, "a") as archive, tempfile.TemporaryDirectory() as scratch:
        archive.extractall(scratch)
        beside_sources = ["-qb", "--invalidation-mode=unchecked-hash", "."]
        subprocess.run([HOST_PYTHON, "-m", "compileall", *beside_sources], cwd=scratch, check=True)
        for compiled in Path(scratch).rglob("*.pyc"):
            archive.write(compiled, compiled.relative_to(scratch), zipfile.ZIP_DEFLATED)
    return base64.b64encode(pack.getvalue())


def share_collections():
    from ansible.utils.collection_loader import _collection_finder as finder

    parse, loader = finder._meta_yml_to_dict, finder._AnsibleCollectionPkgLoaderBase
    compile_module = loader.get_code

    def get_code(self, name):
        return kept(lambda: compile_module(self, name), self.get_filename(name), self.get_source(name))

    finder._meta_yml_to_dict = lambda text, content_id: kept(lambda: parse(text, content_id), text)
    loader.get_code = get_code


def share_payloads():
    """Ansible's own lock keeps two launches from packing one module at once.

    It knows a payload by the module's name alone, so launches that look elsewhere for the collection have their own.
    """
    from ansible import constants
    from ansible.executor.module_common import _CachedModule

    shared, dump = place_of("payloads", HOST_PYTHON, constants.COLLECTIONS_PATHS), _CachedModule.dump
    shared.mkdir(exist_ok=True)
    Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache").symlink_to(shared)
    _CachedModule.dump = lambda self, path: dump(dataclasses.replace(self, zip_data=with_bytecode(self.zip_data)), path)


@functools.cache
def load_jinja_plugins():
    """Ansible loads them all at the first use of one, which is too often in a fork that lives for one task."""
    from ansible.plugins.loader import filter_loader, test_loader

    filter_loader.get("bool")
    test_loader.get("failed")


def main():
    if sys.argv[1:] == ["--version"]:  # Molecule asks before each of its steps
        command = [Path(sys.executable).with_name("ansible-playbook"), "--version"]
        print(kept(lambda: subprocess.check_output(command, text=True), "version"), end="")
        return

    gc.disable()  # a launch is too short to miss the memory
    from ansible import constants
    from ansible.cli import playbook

    constants.DEFAULT_INTERNAL_POLL_INTERVAL = POLL_SECONDS
    share_collections()
    share_payloads()
    os.register_at_fork(before=load_jinja_plugins)
    try:
        playbook.main()
    finally:
        gc.freeze()  # Python would collect on its way out


if __name__ == "__main__":
    main()
