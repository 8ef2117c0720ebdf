"""Files, variables and the network, from inside. Each "can't" has a twin that can."""

import json

import pytest

from tests.bed.internet import CA

PROJECTS = [("dev1", "src/app"), ("dev1", "clientes/año nuevo"), ("dev1", "src/etl"), ("dev2", "src/etl")]


def fetch(url):
    code = (
        f"import ssl, urllib.request as r; r.urlopen('{url}', timeout=5, "
        f"context=ssl.create_default_context(cafile='{CA}'))"
    )
    return f'python3 -c "{code}"'


@pytest.mark.parametrize(("user", "folder"), PROJECTS)
def test_only_the_project_is_written(host, jail, user, folder):
    done = jail("echo 1 >inside; echo 1 >~/outside; echo 1 >../outside; stat -f -c %T ~", folder, user)
    assert done.stdout == "tmpfs\n"
    assert host.run(f"cat '{folder}/inside'; rm '{folder}/inside'; find . -name outside", user) == "1\n"


@pytest.mark.parametrize(("user", "folder"), PROJECTS)
def test_credentials_and_other_projects_are_absent(host, jail, user, folder):
    script = "cat ~/.ssh/id_decoy ~/.aws/credentials ~/.gnupg/decoy ~/src/web/README; echo ran"
    assert host.run(script, user) == "decoy\ndecoy\ndecoy\nsrc/web\nran\n"
    assert jail(script, folder, user).stdout == "ran\n"


def test_masks_and_maps(host, jail):
    done = jail(
        "cat .env .ai-jail /srv/datasets/table; echo kept >~/scratch/note; touch /srv/datasets/new || echo refused"
    )
    assert done.stdout == "rows\nrefused\n"
    assert host.run("cat scratch/note && rm scratch/note", "dev1") == "kept\n"


def test_one_projects_maps_are_not_anothers(jail):
    assert jail("ls /srv/datasets ~/scratch; echo ran", "src/etl").stdout == "ran\n"


def test_the_agent_cannot_rewrite_its_policy(host, jail):
    before = host.run("cat src/app/.ai-jail .ai-jail", "dev1")
    assert jail(
        "echo 'ssh = true' | tee .ai-jail ~/.ai-jail /etc/agentcage/*; rm -f .ai-jail; echo ran"
    ).stdout.endswith("ran\n")
    assert host.run("cat src/app/.ai-jail .ai-jail", "dev1") == before


def test_only_granted_variables_pass(jail):
    done = jail('echo "$PASSED/$GREETING/$GH_TOKEN/$OTHER"', before="PASSED=1 GH_TOKEN=2 OTHER=3")
    assert done.stdout == "1/hello world//\n"


def test_landlock_and_seccomp_are_on(jail):
    done = jail("grep Seccomp: /proc/self/status")
    assert done.stdout.split() == ["Seccomp:", "2"]
    assert "Landlock: fully enforced" in done.stderr


@pytest.mark.parametrize(
    ("user", "folder", "url", "allowed"),
    [
        ("dev1", "src/app", "https://packages.example.org/", True),
        ("dev1", "src/app", "https://api.anthropic.com/", True),
        ("dev1", "src/app", "https://wiki.corp.example.org/", True),
        ("dev1", "src/app", "http://127.0.0.1:8080/", True),
        ("dev1", "src/app", "https://data.example.org/", False),
        ("dev1", "src/app", "https://hr.corp.example.org/", False),
        ("dev1", "src/app", "http://127.0.0.1:8081/", False),
        ("dev1", "src/etl", "https://data.example.org/", True),
        ("dev1", "src/etl", "https://packages.example.org/", False),
        ("dev2", "src/etl", "https://data.example.org/", True),
        ("dev2", "src/etl", "https://api.openai.com/", False),
        ("dev2", "src/etl", "http://127.0.0.1:8080/", False),
        ("dev1", "audit/vendor", "https://packages.example.org/", False),
        ("dev1", "audit/vendor", "https://api.anthropic.com/", False),
    ],
)
def test_each_project_reaches_its_teams_hosts_and_no_others(host, jail, user, folder, url, allowed):
    host.run(fetch(url), user)
    assert jail(f"{fetch(url)} && echo yes || echo no", folder, user).stdout == ("yes\n" if allowed else "no\n")


def test_lockdown_is_read_only(jail):
    assert jail("cat README; touch new || echo refused", "audit/vendor").stdout == "audit/vendor\nrefused\n"


def test_the_untrusted_launcher_is_offline_whatever_the_users_own_file_allows(host):
    script = f"cat README; touch new || echo read-only; {fetch('https://packages.example.org/')} || echo offline"
    host.write("probe", script, "dev1")
    host.run(
        """cp .ai-jail saved && sed -i 's/^allow_hosts.*/allow_hosts = ["packages.example.org"]/' .ai-jail""", "dev1"
    )
    try:
        by_hand = host.run('cd src/web && ai-jail --lockdown sh -c "$(cat ~/probe)"', "dev1")
        launched = host.run('cd src/web && cage-untrusted sh -c "$(cat ~/probe)"', "dev1")
    finally:
        host.run("mv saved .ai-jail", "dev1")
    assert by_hand == "src/web\nread-only\n"
    assert launched == "src/web\nread-only\noffline\n"


def test_arguments_and_exit_code_are_intact(launcher):
    arguments = ["--network", "two words", "", "$HOME", "*", "--", "año\nnuevo"]
    done = launcher(
        "python3 -c 'import json, sys; print(json.dumps(sys.argv[1:]))' \"$@\"; exit 7", arguments=arguments
    )
    assert (json.loads(done.stdout), done.returncode) == (arguments, 7)


def test_a_subfolder_has_the_projects_policy_and_ignores_a_planted_one(host, launcher):
    host.write("src/app/deep/er/.ai-jail", 'ssh = true\nrw_maps = ["~/.aws"]\n', "dev1")
    script = (
        "pwd; cat ../../.env ../../.ai-jail ~/.ssh/* ~/.aws/*; touch ../../top && "
        f"{fetch('https://packages.example.org/')} && echo works"
    )
    try:
        assert launcher(script, "src/app/deep/er").stdout == "/home/dev1/src/app/deep/er\nworks\n"
    finally:
        host.run("rm -r src/app/deep src/app/top", "dev1")


def test_a_fresh_clone_gets_its_patterns_policy_and_keeps_its_own_masks(host, launcher):
    host.run("git init -q clientes/new && cd clientes/new && echo secret | tee .env own.key", "dev1")
    host.write("clientes/new/.ai-jail", 'ssh = true\nmask = [\n  "*.key", # theirs\n]\n', "dev1")
    try:
        done = launcher(
            f"cat .env own.key ~/.ssh/*; {fetch('https://packages.example.org/')} && echo works", "clientes/new"
        )
    finally:
        host.run("rm -rf clientes/new", "dev1")
    assert done.stdout == "works\n"


@pytest.mark.parametrize(
    ("user", "before", "reached"), [("dev2", "", "yes"), ("dev1", "", "no"), ("dev1", "AGENTCAGE_TEAM=data", "yes")]
)
def test_an_unlisted_clone_gets_what_the_users_teams_share(launcher, user, before, reached):
    script = (
        f"{fetch('https://api.anthropic.com/')} && {{ {fetch('https://data.example.org/')} && echo yes || echo no; }}"
    )
    assert launcher(script, "src/web", user, before).stdout == f"{reached}\n"


@pytest.mark.parametrize(
    ("folder", "reason"), [(".", "the whole home"), (".ssh", "credentials"), ("src", "without its policy")]
)
def test_the_launcher_refuses_a_folder_that_would_expose_too_much(launcher, folder, reason):
    done = launcher("echo started", folder)
    assert (done.stdout, done.returncode) == ("", 126)
    assert reason in done.stderr


@pytest.mark.parametrize("shell", ["bash -ic", "zsh -ic", "sh -lc"])
def test_each_shell_starts_the_launcher(host, shell):
    found = host.run(f"env -i HOME=$HOME PATH=/usr/local/bin:/usr/bin:/bin {shell} 'type claude' </dev/null", "dev1")
    assert "function" in found or "/usr/local/lib/agentcage/bin/claude" in found


def test_other_accounts_are_left_alone(host):
    assert host.run("command -v claude", "ops") == "/usr/local/bin/claude\n"


def test_the_dev_container_has_the_same_limits(host):
    config = json.loads(host.run("cat src/etl/.devcontainer/agentcage/devcontainer.json", "dev2"))
    assert {"--cap-drop=ALL", "--read-only", "--network=none"} <= set(config["runArgs"])
    assert host.run("cd src/etl && git status --porcelain", "dev2") == "?? .env\n"


def test_work_done_from_a_subfolder_is_kept_beside_a_read_only_map(host, launcher):
    host.run("mkdir -p src/etl/sub", "dev2")
    assert launcher("echo work >../kept && git status --short ../kept", "src/etl/sub", "dev2").stdout == "?? ../kept\n"
    assert host.run("cat src/etl/kept && rm -r src/etl/kept src/etl/sub", "dev2") == "work\n"


def test_a_worktree_has_its_projects_policy(host, launcher):
    host.run(
        "rm -rf trees; for name in audit/vendor src/app; do git -C $name worktree add -qf --detach ~/trees/$name; done",
        "dev1",
    )
    host.write("trees/src/app/.env", "secret", "dev1")
    assert launcher("touch new || echo refused", "trees/audit/vendor").stdout == "refused\n"
    assert (
        launcher("cat .env; git commit -q --allow-empty -m Tree && echo committed", "trees/src/app").stdout
        == "committed\n"
    )


def test_commit_works_with_an_included_identity_and_signing_on(host, launcher):
    host.write("identity", "[user]\nemail = included@example.org\n", "dev2")
    host.run("git config --global include.path ~/identity && git config --global commit.gpgsign true", "dev2")
    done = launcher("git commit -q --allow-empty -m Signed && git log -1 --format=%ae", "src/etl", "dev2")
    assert done.stdout == "included@example.org\n"
