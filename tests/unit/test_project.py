"""What is written twice agrees."""

import importlib
import json
import re

import jsonschema
import pytest
import yaml
from ansible_collections.agentcage.fleet.plugins.module_utils import _summary
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import rights
from ansible_collections.agentcage.fleet.plugins.module_utils._policy import variables

from tests.bed.cache import REPO
from tools import policy_reference, policy_schema

PLUGINS = "ansible_collections.agentcage.fleet.plugins"
PAGES = sorted([*REPO.glob("*.md"), *REPO.glob("docs/*.md")])
ROLES = sorted(path.name for path in REPO.glob("roles/*"))
WORKSTATION, CLUSTER = (
    {"_workstation_host", "_workstation_plan"},
    {"_cluster", "_kube", "_manifests", "_tetragon", "_evidence", "_gate"},
)


def read(path):
    return yaml.safe_load((REPO / path).read_text())


def test_the_reference_is_current():
    assert (REPO / "docs/policy-reference.md").read_text() == policy_reference.page(), "run: make docs"
    assert json.loads((REPO / "docs/schemas/policy.schema.json").read_text()) == policy_schema.schema(), (
        "run: make docs"
    )


def test_the_editors_schema_takes_good_files_and_marks_typos():
    editor = jsonschema.Draft7Validator(policy_schema.schema())
    pages = "".join(page.read_text() for page in PAGES)
    files = [
        *(path.read_text() for path in REPO.glob("inventories/*/*_vars/*")),
        *re.findall(r"```yaml\n(cage_.*?)```", pages, re.DOTALL),
    ]
    for text in files:
        editor.validate(json.loads(json.dumps(yaml.safe_load(text), default=str)))  # editors read dates as text
    typos = (
        {"cluster": {"stag": "enforce"}},
        {"cluster": {"stage": "kill"}},
        {"cluster": {"workloads": [{"name": "a"}]}},
        {"egress": [{"hots": "a.example"}]},
    )
    assert [editor.is_valid({"cage_overrides_a": typo}) for typo in typos] == [False] * 4


def test_each_message_in_the_troubleshooting_page_is_one_that_the_code_has():
    source = " ".join(path.read_text() for path in REPO.glob("p*/**/*.[py][ym]*") if path.suffix != ".pyc")
    source = re.sub(r'"\s+f?"', "", source)  # a literal that spans lines
    quoted = re.findall(r"^\| `([^`]+)`", (REPO / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert (len(quoted) > 15, [text for text in quoted if text not in source]) == (True, [])


def test_every_variable_that_is_read_is_known_to_the_spelling_check():
    source = " ".join(path.read_text() for folder in ("playbooks", "roles") for path in REPO.glob(f"{folder}/**/*.yml"))
    named = {name for name in re.findall(r"\bcage_\w+", source) if variables.team_of(name) is None}
    assert (len(named) > 30, named - set(variables.ALL)) == (True, set())


def test_one_page_lists_every_variable_and_no_other():
    first_cells = re.findall(r"^\| (`cage_[^|]+)", (REPO / "docs/variables.md").read_text(), re.MULTILINE)
    listed = re.findall(r"`([^`]+)`", "".join(first_cells))
    assert sorted(listed) == sorted([*variables.ALL, "cage_team_<name>", "cage_overrides_<name>"])


def test_each_playbook_can_be_run_from_the_root_and_stays_out_of_the_tarball():
    """Only there does AWX's runner find the links in collections/ without any setting."""
    for path in REPO.glob("playbooks/*.yml"):
        assert read(path.name)[0]["ansible.builtin.import_playbook"] == f"playbooks/{path.name}"
        assert path.name in read("galaxy.yml")["build_ignore"]


# The others hand their options on to a module, which the sanity tests compare with its page.
ACTIONS = sorted(path.stem for path in REPO.glob("plugins/action/*.py") if "HostModuleAction" not in path.read_text())


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_takes_the_options_that_its_module_documents(name):
    documentation = yaml.safe_load(importlib.import_module(f"{PLUGINS}.modules.{name}").DOCUMENTATION)
    options = documentation.get("options", {})
    for fragment in documentation["extends_documentation_fragment"]:
        file, part = [*fragment.split(".")[2:], "documentation"][:2]
        holder = importlib.import_module(f"{PLUGINS}.doc_fragments.{file}").ModuleDocFragment
        options |= yaml.safe_load(getattr(holder, part.upper()))["options"]
    spec = importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule.argument_spec

    def shape(table):
        return {
            option: {k: v for k, v in entry.items() if k not in ("description", "no_log", "version_added")}
            for option, entry in table.items()
        }

    assert shape(spec) == shape(options)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_documents_its_defaults_and_has_a_scenario(role):
    defaults = read(f"roles/{role}/defaults/main.yml")
    options = read(f"roles/{role}/meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert {name: option.get("default") for name, option in options.items()} == {
        name: None if "{{" in str(value) else value for name, value in defaults.items()
    }
    assert role in _summary.ROLES
    assert (REPO / "molecule" / role / "molecule.yml").exists()


@pytest.mark.parametrize(
    ("name", "needed"), [("agentcage", rights.NEEDED | rights.USEFUL), ("agentcage-verify", rights.VERIFY)]
)
def test_a_shipped_role_grants_what_the_code_needs_and_no_more(name, needed):
    role = next(r for r in yaml.safe_load_all((REPO / "docs/rbac.yml").read_text()) if r["metadata"]["name"] == name)
    granted = {
        (group, resource, verb)
        for rule in role["rules"]
        if "resourceNames" not in rule
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
    assert granted == {(k.group, k.plural, verb) for k, verbs in needed.items() for verb in verbs}


@pytest.mark.parametrize(("track", "other"), [(WORKSTATION, CLUSTER), (CLUSTER, WORKSTATION)])
def test_neither_track_imports_the_other(track, other):
    sources = [path for package in track for path in (REPO / "plugins/module_utils" / package).rglob("*.py")]
    imported = {name for path in sources for name in re.findall(r"^from \.+(_\w+)", path.read_text(), re.MULTILINE)}
    assert ("_policy" in imported, imported & other) == (True, set())


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    def exists(path, heading):
        target = page.parent / (path or page.name)
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if heading else []
        anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        return heading in anchors if heading else target.exists()

    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text())
    assert [link for link in links if not exists(*link)] == []
