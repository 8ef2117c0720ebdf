import functools
import itertools
import os
import shlex
import sys

import pytest

from tests.bed import programs
from tests.bed.bed import Bed
from tests.bed.cache import REPO
from tests.bed.control_plane import BEST_CRDS
from tests.harness import identity
from tests.schedule import SHARING_A_CLUSTER

_numbers = itertools.count()


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid():
        pytest.skip("disposable machines need root")


@pytest.fixture(scope="session", autouse=True)
def cheap_launches(tmp_path_factory, worker_id):
    """All workers' launches of Ansible keep their work in one folder, which no later session reads."""
    own = tmp_path_factory.getbasetemp()
    launches = (own if worker_id == "master" else own.parent) / "launches"
    launches.mkdir(exist_ok=True)
    script = own / "ansible-playbook"
    command = shlex.join([sys.executable, "-P", str(REPO / "tests/quick_playbook.py")])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    script.replace(launches / script.name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENTCAGE_LAUNCHES", str(launches))
        patch.delenv("PYTHONUNBUFFERED", raising=False)  # with it, Python reads a piped module one byte at a time
        yield


@pytest.fixture(scope="module")
def bed():
    bed = Bed(f"test-{os.getpid()}").up()
    yield bed
    bed.down()


@pytest.fixture(scope="session")
def common_cluster():
    bed = Bed(f"common-{os.getpid()}").up()
    yield bed.cluster("one", BEST_CRDS)
    bed.down()


@pytest.fixture(scope="module")
def cluster(request, bed):
    if request.path.stem in SHARING_A_CLUSTER:
        return request.getfixturevalue("common_cluster")
    return bed.cluster("one", BEST_CRDS)


@functools.cache
def _fleet_identity(cluster):
    return identity(cluster, "fleet", "agentcage", "agentcage-verify")


@pytest.fixture(scope="module")
def kubeconfig(cluster):
    """The collection is tested with no more rights than it documents."""
    return _fleet_identity(cluster)


@pytest.fixture
def name():
    """Unused so far as a namespace, a fleet or a host."""
    return f"t{next(_numbers)}"


@pytest.fixture
def host(bed, name):
    return bed.workstation(name, {programs.oldest_python(): "/opt/python3.9"})
