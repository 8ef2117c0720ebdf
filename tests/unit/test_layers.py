"""Each package of module_utils imports only what the table allows, and a class's name means one thing."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2] / "plugins/module_utils"

_OF_A_CLUSTER = ("_base", "_policy", "_manifests", "_tetragon", "_gateway", "_kube")
_OF_THE_GATE = (*_OF_A_CLUSTER, "_controls", "_evidence", "_usage", "_gate", "_record", "_cluster.rollout")
# A package, or a single module of one.
MAY_IMPORT = {
    "_base": (),
    "_jail": ("_base",),
    "_controls": ("_base",),
    "_policy": ("_base", "_jail"),
    "_summary": ("_base",),
    "_record": ("_base", "_controls"),
    "_plan": ("_base", "_jail", "_policy"),
    "_awx": ("_base",),
    "_workstation_plan": ("_base", "_jail", "_policy", "_controls", "_workstation_host.records"),
    "_workstation_host": ("_base", "_jail", "_controls"),
    "_module": ("_base", "_workstation_host"),
    "_manifests": ("_base", "_jail", "_policy", "_controls"),
    "_kube": ("_base", "_manifests.objects", "_policy.kinds", "_policy.values"),
    "_tetragon": ("_base", "_policy", "_manifests"),
    "_evidence": ("_base", "_policy", "_manifests", "_tetragon"),
    "_usage": ("_base", "_jail", "_policy"),
    "_gateway": ("_base", "_policy", "_manifests", "_tetragon.rules", "_evidence.calls", "_usage"),
    "_gate": ("_base", "_policy", "_manifests", "_tetragon", "_evidence", "_usage", "_record.kills"),
    "_cluster.rollout": _OF_A_CLUSTER,
    "_cluster.gate": _OF_THE_GATE,
    "_cluster.steps": (*_OF_THE_GATE, "_cluster.gate"),
    "_cluster.proof": (*_OF_THE_GATE, "_jail", "_cluster.gate", "_cluster.steps"),
    "_report": ("_base", "_policy", "_controls", "_evidence", "_gate", "_usage"),
}
# Named in annotations alone, and never loaded: the record that both tracks share has room for a team's gate.
ONLY_FOR_TYPES = {"_controls.records": ("_gate.standing", "_policy.cluster")}
WORKSTATION_TRACK = {"_workstation_plan", "_workstation_host", "_module"}
CLUSTER_TRACK = {"_manifests", "_kube", "_tetragon", "_evidence", "_gateway", "_gate"}
CLUSTER_TRACK |= {package for package in MAY_IMPORT if package.startswith("_cluster.")}

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text())
    for path in sorted(ROOT.rglob("*.py"))
    if path.stat().st_size
}


def is_within(name, outer):
    return f"{name}.".startswith(f"{outer}.")


def package_of(name):
    return next((package for package in MAY_IMPORT if is_within(name, package)), None)


def modules_of(package):
    return [module for module in MODULES if is_within(module, package)]


def imports_of(module):
    """The full name of each thing that it imports, anywhere, and whether that is in module_utils."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = module.split(".")[: -node.level] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, (*parents, node.module, alias.name))), node.level > 0


def layers_below(package):
    direct = {package_of(name) for name in MAY_IMPORT[package]}
    return direct.union(*map(layers_below, direct))


def test_the_table_has_every_package_and_no_other():
    assert {package_of(module) or module for module in MODULES} == set(MAY_IMPORT)


def test_the_table_has_no_cycle_and_starts_from_the_base():
    graph = {package: set(map(package_of, names)) for package, names in MAY_IMPORT.items()}
    assert next(graphlib.TopologicalSorter(graph).static_order()) == "_base"
    assert (layers_below("_base"), layers_below("_jail")) == (set(), {"_base"})


@pytest.mark.parametrize(("track", "other"), [(WORKSTATION_TRACK, CLUSTER_TRACK), (CLUSTER_TRACK, WORKSTATION_TRACK)])
def test_the_table_keeps_the_tracks_apart(track, other):
    assert {package for package in track if layers_below(package) & other} == set()


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_what_the_table_allows(package):
    allowed = (package, *MAY_IMPORT[package])
    forbidden = [
        f"{module} imports {name}"
        for module in modules_of(package)
        for name, is_ours in imports_of(module)
        if is_ours and not any(is_within(name, outer) for outer in (*allowed, *ONLY_FOR_TYPES.get(module, ())))
    ]
    assert forbidden == []


def test_nothing_imports_ansible():
    """That also rules out a way round the table, by the collection's full name."""
    found = [
        f"{module} imports {name}"
        for module in MODULES
        for name, _ in imports_of(module)
        if name.partition(".")[0] in ("ansible", "ansible_collections")
    ]
    assert found == []


def test_the_client_knows_nothing_of_teams_or_tetragon():
    names = {name.rpartition(".")[2] for module in modules_of("_kube") for name, _ in imports_of(module)}
    assert names & {"FLEET", "TEAM", "Owner", "TRACING_POLICY", "CLUSTER_TRACING_POLICY", "objects"} == set()


def test_no_two_public_classes_share_a_name():
    homes = {}
    for module, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes.setdefault(node.name, []).append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
