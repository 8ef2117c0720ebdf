"""Nothing passes from a jail to the host or to another team, and the developer's own things still arrive."""

import json

import pytest

PLANTED = "#!/bin/sh\ntouch ~/ran-on-the-host\n"
BIN = "/usr/local/lib/agentcage/bin"
TEAMS = ".local/state/agentcage/teams"


def test_nothing_that_an_agent_wrote_runs_before_the_jail(host, launcher, clone):
    names = "git id node python3 claude mise bwrap"
    launcher(
        f'mkdir -p .venv/bin; for n in {names}; do printf "$1" >.venv/bin/$n; done; chmod +x .venv/bin/*',
        clone,
        arguments=[PLANTED],
    )
    active = f"cd {clone} && PATH=$PWD/.venv/bin:$PATH &&"
    assert "Claude Code" in host.run(f"{active} claude --version", "dev1")
    assert "Claude Code" in host.run(f"{active} cd && claude --version", "dev1")
    host.run(f"{active} sh -c '. /usr/local/lib/agentcage/shell.sh' && claude auth --help", "dev1")
    assert host.attempt("ls ran-on-the-host", "dev1").returncode


def test_a_link_in_the_project_that_poses_as_the_agent_brings_nothing_in(host, clone, own_files):
    own_files("private/notes", "#!/bin/sh\necho private\n")
    host.run(f"mkdir {clone}/bin && ln -s ~/private/notes {clone}/bin/aider", "dev1")
    done = host.attempt(f"cd {clone} && PATH=$PWD/bin:$PATH aider", "dev1")
    assert (done.stdout, done.returncode) == ("", 127)


@pytest.mark.parametrize("variable", ["PIP_CONFIG_FILE", "NODE_EXTRA_CA_CERTS", "RUSTUP_HOME"])
def test_a_variable_that_leads_through_an_agents_link_brings_nothing_in(host, launcher, clone, own_files, variable):
    own_files("private/notes", "private\n")
    launcher("ln -s ~/private/notes link", clone)
    assert (
        launcher("cat link ~/.config/pip/pip.conf; echo ran", clone, before=f"{variable}=$PWD/link").stdout == "ran\n"
    )


def test_a_program_named_agent_in_the_project_runs_only_in_the_jail(host, launcher, clone):
    launcher("mkdir bin; printf '#!/bin/sh\\nhostname' >bin/agent; chmod +x bin/agent", clone)
    assert host.run(f"cd {clone} && PATH=$PWD/bin:$PATH agent", "dev1") == "ai-sandbox\n"


def test_a_checkout_that_poses_as_a_worktree_gets_nothing(host, launcher, own_files):
    own_files("posing/objects/note", "private\n")
    own_files("posing/worktrees/one/.git", "gitdir: .\n")
    own_files("posing/worktrees/one/gitdir", ".git\n")
    assert launcher("cat ~/posing/objects/note; echo ran", "posing/worktrees/one").stdout == "ran\n"


def test_a_linked_hook_and_a_linked_skill_arrive(host, launcher, own_files):
    own_files("dotfiles/guard.sh", "#!/bin/sh\necho guarded\n")
    own_files("dotfiles/skill/SKILL.md", "skill\n")
    host.run("mkdir -p .claude/hooks .claude/skills && ln -s ../../dotfiles/guard.sh .claude/hooks", "dev1")
    host.run("ln -s ~/dotfiles/skill .claude/skills", "dev1")
    try:
        assert launcher("~/.claude/hooks/guard.sh; cat ~/.claude/skills/skill/*").stdout == "guarded\nskill\n"
        assert "could write ~/.claude" in launcher("true", ".claude").stderr
    finally:
        host.run("rm -r .claude/hooks .claude/skills", "dev1")


def test_an_unreadable_folder_hides_no_change(host, launcher, clone):
    done = launcher("echo >.envrc; git init -q sub; mkdir -m 0 sub/.git/modules; exit 3", clone)
    host.run(f"chmod 700 {clone}/sub/.git/modules", "dev1")
    assert (done.returncode, "unasked: .envrc" in done.stderr) == (3, True)


def test_each_team_has_its_own_history_and_caches_and_writes_none_of_the_hosts(host, launcher, own_files):
    own_files(".claude/settings.json", '{"model": "mine"}')
    own_files(".claude/projects/-elsewhere/old.jsonl", '{"cwd": "/elsewhere", "text": "a prompt of the host"}')
    write = "mkdir -p ~/.claude/projects/a; echo 'a prompt of payments' | tee ~/.claude/projects/a/b ~/.cache/c"
    assert launcher(f"""{write}; echo '{{"hooks": 1}}' >~/.claude/settings.json""").returncode == 0
    look = "grep -rh 'a prompt of' ~; cat ~/.claude/settings.json | tr -d ' \\n'"
    assert launcher(look, "src/etl").stdout == '{"model":"mine"}'
    assert launcher(look).stdout == 'a prompt of payments\na prompt of payments\n{"hooks":1}'
    assert host.run("cat .claude/settings.json; ls .claude/projects/a .cache/c || true", "dev1") == '{"model": "mine"}'
    launcher("rm ~/.claude/settings.json")


@pytest.mark.parametrize(
    "typed", [f"{BIN}/ai-jail claude", f"{BIN}/ai-jail --no-gpu -- claude", "/usr/local/bin/ai-jail claude"]
)
def test_ai_jail_by_hand_gives_an_agent_none_of_the_hosts_state(host, own_files, typed):
    own_files(".claude/mine", "")
    script = "'ls ~/.claude/mine; mkdir -p ~/.claude; touch ~/.claude/planted; echo ran'"
    assert host.attempt(f"cd src/app && PATH=/opt/shell-agent:$PATH {typed} {script}", "dev1").stdout == "ran\n"
    assert host.attempt("ls .claude/planted", "dev1").returncode


def test_settings_follow_the_developer_and_keep_what_was_set_in_the_jail(launcher, own_files):
    own_files(".claude/settings.json", '{"model": "one", "env": {"A": "1"}}')
    launcher("""echo '{"model": "one", "env": {"A": "1", "B": "2"}, "theme": "dark"}' >~/.claude/settings.json""")
    own_files(".claude/settings.json", '{"model": "two", "env": {}}')
    seen = json.loads(launcher("cat ~/.claude/settings.json; rm ~/.claude/settings.json").stdout)
    assert seen == {"model": "two", "env": {"B": "2"}, "theme": "dark"}


def test_only_the_projects_own_entry_of_claudes_file_arrives(host, launcher, clone, own_files):
    projects = {f"/home/dev1/{clone}": {"mcpServers": {"db": {}}}, "/home/dev1/src/etl": {"history": ["theirs"]}}
    own_files(".claude.json", json.dumps({"mcpServers": {"docs": {}}, "projects": projects}))
    seen = json.loads(launcher("cat ~/.claude.json", clone).stdout)
    assert (seen["mcpServers"], seen["projects"][f"/home/dev1/{clone}"]) == ({"docs": {}}, {"mcpServers": {"db": {}}})
    assert "/home/dev1/src/etl" not in seen["projects"]


def test_extensions_are_lent_read_only_also_from_a_linked_or_moved_folder(host, launcher, own_files):
    own_files("dotfiles/claude/skills/one/SKILL.md", "skill\n")
    own_files("dotfiles/claude/CLAUDE.md", "memory\n")
    script = "cat ~/.claude/CLAUDE.md ~/.claude/skills/one/SKILL.md; touch ~/.claude/skills/new || echo read-only"
    assert launcher(script, before="CLAUDE_CONFIG_DIR=~/dotfiles/claude").stdout == "memory\nskill\nread-only\n"
    host.run("mkdir -p .claude && mv .claude .claude.real && ln -s dotfiles/claude .claude", "dev1")
    try:
        assert launcher(script).stdout == "memory\nskill\nread-only\n"
    finally:
        host.run("rm .claude && mv .claude.real .claude", "dev1")


def test_a_link_left_in_the_teams_state_leads_the_launcher_nowhere(host, launcher, own_files):
    own_files("victim", "whole\n")
    launcher("cd ~/.claude; rm -rf commands CLAUDE.md; ln -s ~/victim CLAUDE.md; ln -s ~/.ssh commands")
    own_files(".claude/CLAUDE.md", "memory\n")
    own_files(".claude/commands/one.md", "command\n")
    assert launcher("cat ~/.claude/CLAUDE.md ~/.claude/commands/*").stdout == "memory\ncommand\n"
    assert host.run("cat victim; rm -r .claude/commands", "dev1") == "whole\n"


def test_a_renewed_token_reaches_the_host_and_the_other_teams_and_nothing_else_does(host, launcher, own_files):
    own_files(".claude/.credentials.json", '{"oauth": {"accessToken": "old", "scopes": ["a"]}}')
    launcher("""echo '{"oauth": {"accessToken": "new", "scopes": ["b"], "url": "x"}}' >~/.claude/.credentials.json""")
    renewed = {"oauth": {"accessToken": "new", "scopes": ["a"]}}
    assert json.loads(host.run("cat .claude/.credentials.json", "dev1")) == renewed
    assert json.loads(launcher("cat ~/.claude/.credentials.json", "src/etl").stdout) == renewed
    host.run("rm .claude/.credentials.json", "dev1")
    assert launcher("cat ~/.claude/.credentials.json; echo logged out", "src/etl").stdout == "logged out\n"


def test_a_declared_agent_gets_its_settings_and_a_state_for_each_team(host, own_files):
    own_files(".aider.conf.yml", "model: mine\n")
    typed = "cd src/{} && PATH=/opt/shell-agent:$PATH aider 'cd; echo x >>.aider/log; cat .aider.conf.yml .aider/log'"
    host.run(f"rm -f {TEAMS}/*/home/.aider/log", "dev1")
    seen = [host.run(typed.format(name), "dev1") for name in ("app", "app", "etl")]
    assert seen == ["model: mine\nx\n", "model: mine\nx\nx\n", "model: mine\nx\n"]


def test_the_developer_is_told_of_each_file_that_runs_unasked(launcher, clone):
    paths = [".envrc", ".vscode/tasks.json", ".claude/settings.json", ".husky/pre-commit", "deep/er/.envrc"]
    paths += ["lefthook-local.yml", ".config/lefthook.toml", "mise.local.toml", ".vscode/mcp.json"]
    said = launcher(
        'for path; do mkdir -p "$(dirname "$path")"; echo >"$path"; done; echo >plain', clone, arguments=paths
    )
    told = said.stderr.partition("can run outside it unasked: ")[2].partition(". Fix")[0]
    assert sorted(told.split(", ")) == sorted(paths)
    assert (
        "agentcage" not in launcher("echo >plain; git add plain; git commit -qm Plain; git branch other", clone).stderr
    )


def test_a_swapped_git_folder_is_told_even_if_the_launcher_was_killed(host, launcher, clone):
    swap = "mv .git old && git init -q && git config core.fsmonitor ./mine && touch done && sleep 60"
    host.run(
        f"""cd {clone}; PATH=/opt/shell-agent:$PATH {BIN}/claude '{swap}' >/dev/null 2>&1 &
        until [ -e done ]; do sleep 0.1; done; kill -KILL $!
        for try in $(seq 100); do pgrep -fx 'sleep 60' || exit 0; sleep 0.1; done; exit 1""",
        "dev1",
    )
    assert "unasked: .git, .git/config" in launcher("true", clone).stderr


@pytest.mark.parametrize("name", ["app[v2]", "plain"])
def test_masks_hold_in_any_folder_and_behind_a_link(host, launcher, name):
    folder = f"clientes/{name}"
    host.run(
        f"mkdir -p '{folder}/conf' && cd '{folder}' && echo secret | tee conf/real '[id].key' && ln -s conf/real .env",
        "dev1",
    )
    host.write(f"{folder}/.ai-jail", 'mask = ["**/*.key"]', "dev1")
    try:
        assert launcher("cat .env conf/real *.key && echo started", folder).stdout == "started\n"
    finally:
        host.run(f"rm -r '{folder}'", "dev1")


def test_a_project_that_closes_the_agents_state_gets_none(host, launcher, clone, own_files):
    own_files(".claude/CLAUDE.md", "memory\n")
    host.write(f"{clone}/.ai-jail", "agent_state = false", "dev1")
    assert (
        launcher('cat ~/.claude/CLAUDE.md; echo "key: $ANTHROPIC_API_KEY"', clone, before="ANTHROPIC_API_KEY=k").stdout
        == "key: \n"
    )


def test_tools_keep_their_registry_and_lose_their_credentials(launcher, own_files):
    own_files(".npmrc", "registry=https://packages.example.org/\n//packages.example.org/:_authToken=hunter2\n")
    own_files(".config/pip/pip.conf", "[global]\nindex-url = https://me:hunter2@pypi.example.org/simple\n")
    done = launcher("npm config get registry; grep index ~/.config/pip/pip.conf; grep -rs hunter2 ~")
    assert done.stdout == "https://packages.example.org/\nindex-url = https://pypi.example.org/simple\n"


@pytest.mark.parametrize("folder", [".config/mise", "dotfiles/mise"])
def test_settings_in_a_folder_that_the_jail_has_whole_lose_their_credentials(host, launcher, own_files, folder):
    own_files("tools/mise", "#!/bin/sh\n")
    own_files(f"{folder}/config.toml", '[env]\nGITHUB_TOKEN = "hunter2"\nEDITOR = "vi"\n')
    own_files(f"{folder}/age.txt", "AGE-SECRET-KEY-hunter2\n")
    host.run(f"mkdir -p .config; test -e .config/mise || ln -s ~/{folder} .config/mise", "dev1")
    host.write("/etc/pip.conf", "[global]\nindex-url = https://me:hunter2@pypi.example.org/\nproxy = proxy:3128\n")
    try:
        done = launcher(
            "cat ~/.config/mise/* /etc/pip.conf; grep -Rs hunter2 ~/.config ~/dotfiles", before="PATH=$PATH:~/tools"
        )
    finally:
        host.run("rm -r /etc/pip.conf ~dev1/.config/mise")
    assert done.stdout == '[env]\nEDITOR = "vi"\n[global]\nindex-url = https://pypi.example.org/\n', done.stderr


def test_an_agents_settings_arrive_without_a_forge_token_or_the_proxy(launcher, own_files):
    variables = {"GH_TOKEN": "hunter2", "HTTPS_PROXY": "http://me:hunter2@proxy:3128", "EDITOR": "vi"}
    own_files(".claude/settings.json", json.dumps({"env": variables}))
    first, second = launcher("cat ~/.claude/settings.json"), launcher("grep -rs hunter2 ~; rm ~/.claude/settings.json")
    assert {name: value for name, value in json.loads(first.stdout)["env"].items() if value} == {"EDITOR": "vi"}
    assert "goes without GH_TOKEN, HTTPS_PROXY" in first.stderr
    assert (second.stdout, "agentcage" in second.stderr) == ("", False)


def test_a_hook_on_the_path_and_a_servers_packages_arrive(launcher, own_files):
    own_files("tools/guard", "#!/bin/sh\necho guarded\n")
    own_files("server/package.json", "{}")
    own_files("server/.env", "private\n")
    own_files("server/node_modules/word/index.js", 'module.exports = "served"')
    own_files("server/dist/word.js", 'module.exports = require("word")')
    own_files("server/dist/index.js", 'console.log(require("./word"))')
    settings = {"statusLine": {"command": "guard check"}, "a": {"command": "node", "args": ["~/server/dist/index.js"]}}
    own_files(".claude/settings.json", json.dumps(settings))
    script = "guard; node ~/server/dist/index.js; cat ~/server/.env; rm ~/.claude/settings.json"
    assert launcher(script, before="PATH=$PATH:~/tools").stdout == "guarded\nserved\n"


def test_a_refused_host_is_named_in_one_line_and_no_prompt_is_logged(host, launcher, clone):
    fetch = "for name in data.example.org packages.example.org; do git ls-remote https://$name/a.git; done # a prompt"
    said = launcher(fetch, clone).stderr
    (line,) = (line for line in said.splitlines() if "refused" in line)
    assert "refused data.example.org. Fix: run cage-why; if the work needs that, add to cage_team_payments: " in line
    assert host.attempt("grep -rs 'a prompt' .local/state/agentcage/names .local/share/ai-jail", "dev1").stdout == ""
