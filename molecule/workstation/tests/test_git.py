"""git behaves as it does outside, and what the host's git would run can't be written."""

import re

import pytest

COMMIT = "echo $$ >work && git add -A && git commit -qm Work && git log -1 --format=%ae"
WRITES = "touch $(git rev-parse --git-path hooks)/post-commit || echo no; git config core.fsmonitor x || echo no"


@pytest.fixture
def settings(host):
    """dev1's global git settings are put back afterwards."""
    host.run("cp .gitconfig .gitconfig.saved", "dev1")
    yield
    host.run("rm -rf .gitconfig .config/git && mv .gitconfig.saved .gitconfig", "dev1")


def test_hooks_and_config_are_read_only(jail):
    assert jail(WRITES).stdout == "no\nno\n"


@pytest.mark.parametrize("made", ["git init -q scratch", "mv scratch real && git init -q real && ln -s real scratch"])
def test_a_checkout_among_the_writable_maps_is_protected_and_watched(host, launcher, made):
    host.run(made, "dev1")
    try:
        done = launcher(f"cd ~/scratch && {COMMIT} && {WRITES}; echo >.envrc")
    finally:
        host.run("rm -rf scratch real && mkdir scratch", "dev1")
    assert done.stdout == "dev1@example.org\nno\nno\n", done.stderr
    assert re.search(r"unasked: /home/dev1/\w+/\.envrc\. Fix", done.stderr)


def test_a_file_that_gits_config_includes_is_read_only_or_told_of(host, launcher, clone):
    includes = "git config include.path ../.gitconfig && git config includeIf.onbranch:later.path ../later"
    host.run(f"cd {clone} && touch .gitconfig && {includes}", "dev1")
    done = launcher("echo >.gitconfig || echo no; echo >later", clone)
    assert (done.stdout, "unasked: later. Fix" in done.stderr) == ("no\n", True), done.stderr


def test_a_filter_in_the_home_still_runs(host, launcher, clone, settings, own_files):
    own_files("tools/shout", "#!/bin/sh\ntr a-z A-Z\n")
    host.run("git config --global filter.loud.clean shout && git config --global filter.loud.required true", "dev1")
    script = "echo 'work filter=loud' >.gitattributes; echo said >work; git add work && git show :work"
    assert launcher(script, clone, before="PATH=$PATH:~/tools").stdout == "SAID\n"


def test_branches_work_with_a_read_only_config(host, launcher, clone):
    host.run(f"cd {clone} && git remote add origin . && git update-ref refs/remotes/origin/theirs HEAD", "dev1")
    script = "git checkout -q theirs && git switch -qc mine origin/theirs && git branch -qD theirs"
    done = launcher(f"set -e; {script}; git stash -q; git gc -q; git tag -am One one; git branch --show-current", clone)
    assert done.stdout == "mine\n", done.stderr


def test_the_developers_own_settings_apply_from_wherever_they_are(host, launcher, clone, settings, own_files):
    own_files("dotfiles/work", "[user]\nemail = work@example.org\n[http]\nextraHeader = Authorization: hunter2\n")
    own_files("dotfiles/ignored", ".envrc\n")
    own_files("dotfiles/hooks/commit-msg", '#!/bin/sh\necho Hooked >"$1"\n')
    own_files(
        ".config/git/config",
        '[user]\nname = Dev "D" One\n[includeIf "gitdir:~/clientes/"]\npath = ~/dotfiles/work\n'
        "[core]\nexcludesFile = ~/dotfiles/ignored\nhooksPath = ~/dotfiles/hooks\n[alias]\nlast = log -1 --format=%s\n",
    )
    host.run(f"rm .gitconfig; touch {clone}/.envrc", "dev1")
    done = launcher(f"{COMMIT} && git last && git ls-files; git config --list | grep hunter2", clone)
    assert done.stdout == "work@example.org\nHooked\nwork\n", done.stderr


@pytest.mark.parametrize(
    "made",
    [
        "git init -q --separate-git-dir ~/stores/{name} {folder}",
        "git init -q {folder} && mv {folder}/.git ~/stores/{name} && ln -s ~/stores/{name} {folder}/.git",
        "git clone -q --no-local --bare src/web stores/{name} && git clone -q --shared stores/{name} {folder}",
        "git clone -q --no-local src/web stores/{name} && git -C stores/{name} worktree add -q ~/{folder}",
    ],
    ids=["separate", "linked", "borrowed", "worktree"],
)
def test_a_checkout_whose_git_lies_elsewhere_works_and_is_protected(host, launcher, clone, made):
    host.run(f"rm -rf {clone} && mkdir -p stores && {made.format(folder=clone, name=clone[-8:])}", "dev1")
    done = launcher(f"{COMMIT} && git fsck --no-dangling 2>&1; {WRITES}", clone)
    assert (done.stdout, "agentcage" in done.stderr) == ("dev1@example.org\nno\nno\n", False), done.stderr


@pytest.mark.parametrize(
    "planted",
    ["echo ~/src/web/.git/objects >.git/objects/info/alternates", "mv .git old && echo gitdir: ~/src/web/.git >.git"],
)
def test_a_pointer_that_an_agent_wrote_is_followed_only_on_the_developers_word(host, launcher, clone, planted):
    launcher(planted, clone)
    done = launcher("ls ~/src/web/.git/objects", clone)
    assert (done.stdout, "which an agent may have chosen" in done.stderr) == ("", True)
    host.run(f"cd {clone} && cage-run --trust-git true", "dev1")
    assert "info" in launcher("ls ~/src/web/.git/objects", clone).stdout


def test_no_word_opens_another_teams_repository(host, clone):
    host.run(f"echo ~/src/etl/.git/objects >{clone}/.git/objects/info/alternates", "dev1")
    done = host.attempt(f"cd {clone} && cage-run --trust-git ls ~/src/etl/.git/objects", "dev1")
    assert (done.stdout, "would expose ~/src/etl" in done.stderr) == ("", True)


@pytest.mark.parametrize("place", ["../beside", "/tmp/away", "inside"])
def test_a_worktree_that_is_made_in_the_jail_outlives_it(host, launcher, clone, place):
    done = launcher(
        f"bash -lc 'git worktree add -q {place} && cd {place} && echo unsaved >work && git status -s'", clone
    )
    assert done.stdout == "?? work\n", done.stderr
    listed = f"git -C {clone} worktree list --porcelain | sed -n 's/^worktree //p' | tail -1"
    assert host.run(f'cd "$({listed})" && cat work && git status -s', "dev1") == "unsaved\n?? work\n"


def test_pruning_in_the_jail_spares_the_developers_worktrees(host, launcher, clone):
    host.run(
        f"git -C {clone} worktree add -q ~/trees/{clone} && cd trees/{clone} && echo >staged && git add staged", "dev1"
    )
    done = launcher("git worktree prune; git gc -q --prune=now && echo done", clone)
    assert done.stdout == "done\n", done.stderr
    assert host.run(f"cd trees/{clone} && git status -s && git fsck --no-dangling 2>&1", "dev1") == "A  staged\n"
