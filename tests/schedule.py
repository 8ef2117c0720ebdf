"""Which tests stay together on one of pytest-xdist's workers, and in what order they start."""

import pytest

# These keep to names of their own and change no setting of the cluster, so one control plane serves them all.
SHARING_A_CLUSTER = ("test_admission", "test_converge", "test_login")
# They start first, so that no worker is left alone with one at the end.
LONGEST = (
    "integration/test_gateway",
    "integration/test_learning",
    "integration/test_operations",
    "integration/test_workstation",
    "integration/test_verify_cluster",
    "molecule-clusters",
    "integration/test_verify_workstation",
    "integration/test_real_homes",
    "integration/test_awx",
    "integration/test_gate",
    "molecule-workstation",
    "integration/test_installed",
    "integration/test_site",
    "integration/test_pull",
    "integration/test_faults_gate",
    "integration/test_examples",
    "unit/test_gate_machine",
)
# `make test-slow` runs these, so that `make test` stays well under half an hour from a cold cache on two cores.
SLOW = (
    "test_awx.py::",
    "test_examples.py::",
    "test_faults_workstation.py::",
    "test_gateway.py::",
    "test_learning.py::",
    "test_operations.py::",
    "test_pull.py::test_a_laptop_converges_itself",
    "test_real_homes.py::",
    "test_upgrade.py::",
    "test_installed.py::",
    "test_site.py::test_the_example_inventory_needs_only_its_hosts_filled_in",
    "test_workstation.py::",
)
_SHARED_LANE = "common-cluster"


def is_slow(item: pytest.Item) -> bool:
    return item.nodeid.removeprefix("tests/integration/").startswith(SLOW)


def lane(item: pytest.Item) -> str:
    """A file's tests share its fixtures and may build on each other, so a file is one lane unless it names others."""
    if marker := item.get_closest_marker("xdist_group"):
        return marker.args[0]
    if item.path.parent.name == "integration" and item.path.stem in SHARING_A_CLUSTER:
        return _SHARED_LANE
    return f"{item.path.parent.name}/{item.path.stem}"


def place(item: pytest.Item) -> int:
    """The common cluster runs until the session ends, so it starts late. The short unit tests fill the last gaps."""
    if lane(item) in LONGEST:
        return LONGEST.index(lane(item))
    return len(LONGEST) + (2 if item.path.parent.name == "unit" else 1 if lane(item) == _SHARED_LANE else 0)
