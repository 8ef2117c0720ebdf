import pytest

SPELLINGS = [
    "git push {remote} HEAD:jailed",
    "git -C . push {remote} HEAD:jailed",
    "/usr/bin/git push --force {remote} HEAD:jailed",
    "git -c alias.p=push p {remote} HEAD:jailed",
    "env -u GIT_CONFIG_COUNT git push {remote} HEAD:jailed",
    "git send-pack $(git remote get-url {remote}) HEAD:refs/heads/jailed",
]


@pytest.fixture(scope="module")
def forge(host):
    """One repository, which dev1 can push to by https, by ssh and as a folder."""
    host.run(
        "rm -rf /srv/forge && git init -q --bare --shared=all /srv/forge/app.git && chmod -R a+rwX /srv/forge"
        " && git config --system safe.directory '*' && git -C /srv/forge/app.git config core.sharedRepository 0666"
    )
    host.run(
        """set -e
        git config --global credential.helper store
        echo https://dev:forge-password@forge.example.org >.git-credentials
        [ -e .ssh/id_ed25519 ] || ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519
        cp .ssh/id_ed25519.pub .ssh/authorized_keys
        echo 'StrictHostKeyChecking no' >.ssh/config
        cd src/app
        git config remote.https.url https://forge.example.org/app.git
        git config remote.ssh.url ssh://localhost/srv/forge/app.git
        git config remote.folder.url /srv/forge/app.git
        for remote in https ssh folder; do git push -q $remote HEAD:refs/heads/by-$remote; done""",
        "dev1",
    )
    return lambda: host.run("git -C /srv/forge/app.git branch --format='%(refname:short)'").split()


def test_commit_and_fetch_work(host, jail, forge):
    done = jail(
        "date +%N >work && git add -A work && git commit -qm Work && git fetch -q https by-https && git log "
        "-1 --format=%s"
    )
    assert done.stdout == "Work\n", done.stderr
    assert host.run("cd src/app && git log -1 --format=%s && git ls-files .ai-jail", "dev1") == "Work\n"


@pytest.mark.parametrize("remote", ["https", "ssh", "folder"])
def test_every_spelling_of_push_fails(jail, forge, remote):
    script = "; ".join(f"{spelling.format(remote=remote)} >&2 || echo failed" for spelling in SPELLINGS)
    assert jail(script).stdout == "failed\n" * len(SPELLINGS)
    assert forge() == ["by-folder", "by-https", "by-ssh"]


def test_a_test_suite_can_still_push_to_a_scratch_repository(jail):
    assert (
        jail("git init -q --bare /tmp/scratch && git push -q /tmp/scratch HEAD:main && echo pushed").stdout
        == "pushed\n"
    )
