import itertools
import os

import pytest

from tests.bed import programs
from tests.bed.bed import Bed
from tests.bed.control_plane import BEST_CRDS
from tests.harness import identity

_numbers = itertools.count()


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid():
        pytest.skip("disposable machines need root")


@pytest.fixture(scope="module")
def bed():
    bed = Bed(f"test-{os.getpid()}").up()
    yield bed
    bed.down()


@pytest.fixture(scope="module")
def cluster(bed):
    return bed.cluster("one", BEST_CRDS)


@pytest.fixture(scope="module")
def kubeconfig(cluster):
    """The collection is tested with no more rights than it documents."""
    return identity(cluster, "fleet", "agentcage", "agentcage-verify")


@pytest.fixture
def name():
    """Unused so far as a namespace, a fleet or a host."""
    return f"t{next(_numbers)}"


@pytest.fixture
def host(bed, name):
    return bed.workstation(name, {programs.oldest_python(): "/opt/python3.9"})
