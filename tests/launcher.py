"""Launches what AWX has stored the way AWX would: through ansible-runner, each job in a fresh checkout."""

import itertools
import json
import shutil
from dataclasses import dataclass

import jinja2

from tests.bed import awx
from tests.harness import Run, ansible, checkout


@dataclass
class Job(Run):
    artifacts: dict


class Launcher:
    def __init__(self, bed, url, kubeconfig):
        self.bed, self.url, self.kubeconfig = bed, url, kubeconfig
        self.project, self.numbers, self.launched = checkout(bed.folder / "project"), itertools.count(1), set()
        self.inventory = {}

    def named(self, kind, name):
        return next(item for item in awx.listed(self.url, kind) if item["name"] == f"agentcage {name}")

    def _injected(self, template, credential):
        if not awx.listed(self.url, f"job_templates/{template['id']}/credentials"):
            return {}
        injectors = self.named("credential_types", "kubeconfig")["injectors"]
        values = {"kubeconfig": self.kubeconfig, "tower": {"filename": credential}}
        credential.write_text(jinja2.Template(injectors["file"]["template"]).render(values))
        return {name: jinja2.Template(text).render(values) for name, text in injectors["extra_vars"].items()}

    def _slices(self, count):
        groups = self.inventory["all"]["children"]
        names = sorted(name for group in groups.values() for name in group["hosts"])
        for index in range(min(count, len(names))):
            own = names[index::count]
            part = {
                key: {"hosts": {n: v for n, v in group["hosts"].items() if n in own}} for key, group in groups.items()
            }
            yield {"all": self.inventory["all"] | {"children": part}}

    def _run(self, template, inventory, variables):
        number = next(self.numbers)
        folder = self.bed.folder / "job"  # one name for all jobs, so that they share the compiled collection
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.project, folder / "project", symlinks=True)
        (folder / "env").mkdir()
        injected = self._injected(template, folder / f"credential-{number}")  # in AWX no two jobs share its path
        own = {"awx_job_id": number, "awx_user_name": "ops", **injected}
        (folder / "env/extravars").write_text(json.dumps(json.loads(template["extra_vars"]) | variables | own))
        flags = ["--check"] * (template["job_type"] == "check") + ["--diff"] * template["diff_mode"]
        flags += [f"--skip-tags={template['skip_tags']}"] * bool(template["skip_tags"])
        (folder / "env/cmdline").write_text(" ".join(flags))
        (folder / "hosts.json").write_text(json.dumps(inventory))
        environment = {"ANSIBLE_CONFIG": "", "ANSIBLE_COLLECTIONS_PATH": str(folder / "requirements_collections")}
        words = ["run", folder, "-p", template["playbook"], "--inventory", folder / "hosts.json", "--ident", "job"]
        run = ansible(self.bed, *words, env=environment, cwd=folder, program="ansible-runner")
        events = (json.loads(path.read_text()) for path in folder.glob("artifacts/job/job_events/*.json"))
        stats = next((event["event_data"] for event in events if event["event"] == "playbook_on_stats"), {})
        return Job(run.code, run.output, stats.get("artifact_data") or {})

    def job(self, name, **variables):
        """Slices' artifacts are merged by their top-level keys."""
        template = self.named("job_templates", name)
        self.launched.add(template["name"])
        jobs = [self._run(template, part, variables) for part in self._slices(template["job_slice_count"])]
        artifacts = {key: value for job in jobs for key, value in job.artifacts.items()}
        return Job(max(job.code for job in jobs), "".join(job.output for job in jobs), artifacts)

    def workflow(self, name, approver=None, **answers):
        """Returns the jobs by node. `approver` sees the artifacts, and may change them or the world."""
        template = self.named("workflow_job_templates", name)
        nodes = {
            node["id"]: node for node in awx.listed(self.url, f"workflow_job_templates/{template['id']}/workflow_nodes")
        }
        edges = [f"{kind}_nodes" for kind in ("always", "success", "failure")]
        waiting = list(
            nodes.keys() - {number for node in nodes.values() for edge in edges for number in node.get(edge, ())}
        )
        names = {item["id"]: item["name"].removeprefix("agentcage ") for item in awx.listed(self.url, "job_templates")}
        jobs, artifacts = {}, {}
        while waiting:
            node = nodes[waiting.pop(0)]
            if node["unified_job_template"] in names:
                variables = artifacts | json.loads(template["extra_vars"]) | answers
                job = jobs[node["identifier"]] = self.job(names[node["unified_job_template"]], **variables)
                artifacts |= job.artifacts
                passed = not job.code
            else:
                passed = approver(artifacts)
            waiting += [*node.get(edges[0], ()), *node.get(edges[1 if passed else 2], ())]
        return jobs
