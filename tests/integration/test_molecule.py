"""Molecule's scenarios, among the other tests. Starting their beds here saves each two launches of Ansible."""

import os
import shutil
import subprocess

import pytest

from tests.bed import scenarios
from tests.bed.bed import Bed
from tests.bed.cache import REPO
from tests.bed.control_plane import BEST_CRDS
from tests.harness import UNCOMPRESSED_SSH, quick_launches

# This one runs on a cluster of the caller's, and so on no bed.
REAL = scenarios.Scenario("real_tetragon")
# Its toolchains take minutes to fetch.
DAY = scenarios.Scenario("developer_day")


def case(scenario):
    """The scenarios that share the control plane take turns on one worker."""
    lane = "molecule-clusters" if scenario.hosts("clusters") else f"molecule-{scenario.name}"
    marks = [pytest.mark.xdist_group(lane)]
    if scenario.hosts("workstations"):
        marks.append(pytest.mark.root)
    if scenario == REAL:
        unset = not os.environ.get("AGENTCAGE_REAL_KUBECONFIG")
        marks.append(pytest.mark.skipif(unset, reason="AGENTCAGE_REAL_KUBECONFIG names no cluster"))
    if scenario == DAY:
        marks.append(pytest.mark.skipif(not os.environ.get("AGENTCAGE_DAY"), reason="make test-day runs it"))
    return pytest.param(scenario, id=scenario.name, marks=marks)


@pytest.fixture(scope="module")
def cluster(bed):
    """Under the name that the scenarios' inventories give it."""
    return bed.cluster("local", BEST_CRDS)


@pytest.fixture
def clean_bed(request, bed, scenario):
    """A bed with the scenario's hosts, to which nothing has been rolled out."""
    if scenario == REAL:
        return bed
    if scenario.hosts("clusters"):
        request.getfixturevalue("cluster").clear()
        shutil.rmtree(bed.folder / "output", ignore_errors=True)
        assert bed.fingerprint() == {name: {} for name in scenario.hosts("clusters")}
        return bed
    own = Bed(f"molecule-{scenario.name}").up()
    request.addfinalizer(own.down)
    scenario.start(own)
    return own


@pytest.mark.parametrize("scenario", [case(scenario) for scenario in scenarios.every()])
def test_scenario(scenario, clean_bed, tmp_path):
    configs = [f"--base-config=.config/molecule/{name}.yml" for name in ("config", "running-bed")]
    environment = {
        "AGENTCAGE_BED_NAME": clean_bed.folder.name,
        "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path),
        "NO_COLOR": "1",
        "COLUMNS": "200",
    }
    # Molecule would destroy the bed after a failure, and the next scenario may need it.
    keep = [] if scenario == REAL else ["--destroy=never"]
    done = subprocess.run(
        ["molecule", *configs, "test", "--scenario-name", scenario.name, *keep],
        cwd=REPO,
        env=os.environ | UNCOMPRESSED_SSH | quick_launches() | environment,
        stdin=subprocess.DEVNULL,
        check=False,
    )
    assert done.returncode == 0
