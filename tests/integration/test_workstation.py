"""The workstation track on hosts that are not clean, and over a policy's life."""

import json
import re
import shlex
import tomllib

import pytest

from tests.bed import cache, programs
from tests.harness import play

pytestmark = pytest.mark.root

APP = {"egress": ["a.example"], "workstation": {"projects": [{"path": "~/src/app", "mask": [".env"]}]}}
WEB = {"egress": ["b.example"], "workstation": {"commands": {"deny": ["helm"]}, "projects": ["~/src/web"]}}
OLD_BINARY = "#!/bin/sh\necho ai-jail {}\n"


def run(bed, host, *arguments, playbook="workstations", **variables):
    return play(
        bed, playbook, *arguments, workstations={host.name: {}}, **{"cage_users": ["dev1", "dev2"], **variables}
    )


def assert_told_once(failed, said):
    assert failed.code
    assert said in failed.summary
    assert (failed.output.count(said), failed.summary.count("\n  - ")) == (1, 1), failed.output


def hosts_allowed(host, folder):
    return set(re.findall(r"--allow-host (\S+\.example)", host.run(f"cd {folder} && ai-jail --dry-run sh", "dev1")))


def contents(host):
    listing = "find /etc /home/dev1 /home/dev2 /usr/local /usr/bin/bwrap ! -name ld.so.cache -printf '%p %m %u\\n'"
    return set(host.attempt(f"{listing} -type f -exec md5sum {{}} +").stdout.splitlines())


def test_remove_restores_the_host_and_python_3_9_is_enough(bed, host):
    host.write(".ai-jail", '# mine\nssh = true\nenv_pass = ["KEY=hunter2"]\n', "dev1")
    host.write("src/app/.ai-jail", 'rw_maps = ["~/.ssh"]\nmask = ["own"]\n', "dev1")
    host.run("cd src/app && git add .ai-jail && git remote add origin https://dev:hunter2@a.example/app.git", "dev1")
    host.write("/etc/opencode/opencode.json", '{"share": "disabled", "token": "hunter2"}')
    host.write("/usr/local/bin/ai-jail", OLD_BINARY.format("1.7.0"))
    host.run("chmod 755 /usr/local/bin/ai-jail; sysctl user.max_user_namespaces=0")
    before = contents(host)
    common = {"cage_team_app": APP, "cage_team_web": WEB, "ansible_python_interpreter": "/opt/python3.9/bin/python3"}

    first = run(bed, host, "--diff", "-vvvv", **common).succeeded()
    encoded = host.run("base64 -w0 /var/lib/agentcage/backups/home_dev1_.ai-jail*")
    assert "hunter2" not in first.output
    assert encoded not in first.output
    for warning in (
        "git tracks .ai-jail",
        "holds a token or password",
        "can reach a.example",
        "overrides ssh",
        "overrides rw_maps",
    ):
        assert warning in first.summary
    assert host.run("cd src/app && cage-untrusted cat .env README", "dev1") == "src/app\n"
    assert json.loads(host.run("cat /etc/opencode/opencode.json"))["share"] == "disabled"

    run(bed, host, "-e", "cage_only=web", playbook="remove", **common).succeeded()
    assert (hosts_allowed(host, "src/app"), hosts_allowed(host, "src/web")) == ({"a.example"}, set())
    assert "helm" not in host.run("cat /etc/codex/rules/*")
    untouched = host.snapshot()
    assert run(bed, host, "-e", "cage_only=app", "--check", playbook="remove", **common).succeeded().changed == 5
    assert host.snapshot() == untouched
    run(bed, host, "-e", "cage_only=app", playbook="remove", **common).succeeded()
    assert contents(host) ^ before == set()
    assert host.run("sysctl -n user.max_user_namespaces; ls /var/lib/agentcage") == "0\nbackups\n"


def test_a_policy_over_its_life(bed, host):
    run(bed, host, cage_team_app=APP, cage_team_web=WEB).succeeded()

    # An edit to a team that cage_only leaves out waits, and its rules in the shared files stay.
    edited = {"egress": ["c.example"], "workstation": {"agents": ["claude"], "projects": ["~/src/etl"]}}
    run(bed, host, "-e", "cage_only=app", cage_team_app=edited, cage_team_web={"workstation": {}}).succeeded()
    assert [hosts_allowed(host, f"src/{name}") for name in ("app", "web", "etl")] == [
        set(),
        {"b.example"},
        {"c.example"},
    ]
    assert host.run("ls -A src/app", "dev1").split() == [".env", ".git", "README"]
    assert "Bash(helm *)" in host.run("cat /etc/claude-code/managed-settings.d/*")

    # A team that vanishes keeps its guards, and a user who leaves gets their files back.
    vanished = run(bed, host, cage_team_app=edited, cage_users=["dev1"]).succeeded()
    assert "web: the team is no longer in this host's inventory" in vanished.summary
    assert hosts_allowed(host, "src/web") == {"b.example"}
    assert host.attempt("ls src/etl/.ai-jail", "dev2").returncode

    # Drift is found by the audit, shown in check mode and repaired.
    host.run("""sed -i 's,^rw_maps.*,rw_maps = ["~/src/app"],' src/etl/.ai-jail""", "dev1")
    assert (
        "/home/dev1/src/app is writable"
        in run(bed, host, "--tags=jail_audit", cage_team_app=edited, cage_users="dev1").summary
    )
    assert (
        "+rw_maps = []"
        in run(bed, host, "--check", "--diff", cage_team_app=edited, cage_users="dev1").succeeded().output
    )
    assert run(bed, host, cage_team_app=edited, cage_users="dev1").succeeded().changed == 1


def test_what_an_agent_plants_harms_nothing_and_stops_no_one_else(bed, host):
    host.run(
        """set -e
        cd src
        ln -s /etc/passwd app/.ai-jail
        echo 'token = "hunter2' >web/.ai-jail
        rm -r etl/.git/info && ln -s ~/.ssh etl/.git/info
        git -C etl config core.fsmonitor 'touch /tmp/ran' && git -C etl config core.pager 'touch /tmp/ran'
        ln -s ~/.aws linked
        mkdir '{{ 7 * 7 }} "$(touch ran)' fifo && mkfifo fifo/.ai-jail""",
        "dev1",
    )
    passwd = host.run("cat /etc/passwd")
    result = run(
        bed,
        host,
        "--diff",
        cage_users=["ghost", "dev1", "dev2"],
        cage_team_a={**APP, "workstation": {"projects": "~/src/*"}},
    )
    assert result.code != 0
    for said in (
        "app/.ai-jail is a symlink",
        "web/.ai-jail: the file is not valid TOML (line 1)",
        "etl/.git/info/exclude",
        "fifo/.ai-jail",
        "no user ghost",
    ):
        assert said in result.summary
    assert "hunter2" not in result.output
    assert host.run("cat /etc/passwd") == passwd
    assert host.run("cat src/web/.ai-jail; ls -A .ssh .aws; find /tmp . -name ran", "dev1").split() == [
        "token",
        "=",
        '"hunter2',
        ".aws:",
        "credentials",
        ".ssh:",
        "id_decoy",
    ]
    trusted = tomllib.loads(host.run("cat .ai-jail", "dev1"))["trust_project_config"]
    assert trusted == ["/home/dev1/src/etl", '/home/dev1/src/{{ 7 * 7 }} "$(touch ran)']
    assert len(tomllib.loads(host.run("cat .ai-jail", "dev2"))["trust_project_config"]) == 3


def test_the_audit_names_each_way_that_a_jail_was_opened(bed, host):
    openings = {
        "home": ("private_home = false", "the home is not an empty tmpfs"),
        "ssh": ("ssh = true", "~/.ssh is visible"),
        "renamed": ('ro_maps = ["~/.gnupg:/mnt/keys"]', "~/.gnupg is visible"),
        "net": ("network = true", "the network is unrestricted"),
        "host": ('allow_hosts = ["x.example"]', "the jail may reach x.example"),
        "env": ("inherit_env = true", "whole environment is passed"),
        "token": ('env_pass = ["GH_TOKEN"]', "GH_TOKEN is passed"),
        "kernel": ("no_seccomp = true", "seccomp is off"),
        "planted/sub": ("aws = true", "~/.aws is visible through /home/dev1/p/planted/sub/.ai-jail"),
    }
    host.run(f"mkdir p && cd p && mkdir -p sound {' '.join(openings)}", "dev1")
    common = {"cage_users": "dev1", "cage_team_a": {"workstation": {"agents": [], "env": "X", "projects": "~/p/*"}}}
    run(bed, host, **common).succeeded()
    for folder, (line, _) in openings.items():
        host.write(f"p/{folder}/.ai-jail", line, "dev1")
    lines = run(bed, host, "--tags=jail_audit", **common).summary.splitlines()
    for folder, (_, said) in openings.items():
        assert any(f"/p/{folder.split('/')[0]} doesn't hold" in line and said in line for line in lines), folder
    assert not any("/p/sound" in line for line in lines)


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"ai_jail_version": "3.6.0"}, "older than 3.7.1"),
        ({"ai_jail_checksum": ""}, "only with its checksum"),
    ],
)
def test_bad_install_settings_change_nothing(bed, host, variables, said):
    before = host.snapshot()
    assert_told_once(run(bed, host, cage_team_app=APP, **variables), said)
    assert host.snapshot() == before


def test_the_old_binary_stays_until_the_new_one_is_proved_and_a_shadowing_copy_is_named(bed, host):
    host.write("/usr/local/bin/ai-jail", OLD_BINARY.format("3.7.1"))
    host.write(".local/bin/ai-jail", OLD_BINARY.format("1.7.0"), "dev2")
    host.run("chmod 755 /usr/local/bin/ai-jail ~dev2/.local/bin/ai-jail")
    for arguments, variables, said in [
        (["--tags=jail_policy"], {}, "No policy was written: ai-jail 3.7.1 keeps its policy"),
        (["--tags=ai_jail"], {"ai_jail_checksum": "0" * 64}, "not the one given"),
        (["--tags=ai_jail"], {"ai_jail_version": "2.15.0"}, "not a working ai-jail 2.15.0"),
        (["--tags=ai_jail"], {"ai_jail_checksum": {"macos-aarch64": "0" * 64}}, "has no entry for linux-"),
        (["--tags=ai_jail"], {"ai_jail_src": "/srv/none"}, "/srv/none is not a file on the controller"),
        (["--tags=ai_jail"], {"ai_jail_src": "", "ai_jail_mirror": "http://127.0.0.1:8000"}, "Connection refused"),
        (["--tags=ai_jail"], {"ai_jail_method": "cargo", "ai_jail_installer": "/bin/false"}, "false install failed"),
        (["--tags=ai_jail,jail_launchers"], {"ai_jail_method": "cargo"}, "cargo is not at"),
    ]:
        assert_told_once(run(bed, host, *arguments, cage_team_app=APP, **variables), said)
        assert host.run("ai-jail; ls -A /usr/local/bin") == "ai-jail 3.7.1\nai-jail\n"
    assert (
        "dev2: typing ai-jail runs /home/dev2/.local/bin/ai-jail"
        in run(bed, host, "--tags=ai_jail", cage_team_app=APP).summary
    )
    assert host.run("ai-jail --version", "dev1") == "ai-jail 2.14.0\n"


CARGO = """#!/bin/sh
for word; do
  case $word in --target-dir=*) cp -r --preserve=timestamps /srv/builds "${{word#*=}}" ;; esac
done
exec env {settings} cargo "$@"
"""


def test_cargo_builds_the_pin(bed, name):
    """The host has no network. It gets the bed's own Rust and its crates, compiled already but for ai-jail."""
    rust, crates = programs.conda("rust", programs.RUST), cache.folder("cargo")
    shares = {rust: str(rust), crates: "/srv/crates", programs.ai_jail_dependencies(): "/srv/builds"}
    host = bed.workstation(name, shares)
    settings = programs.cargo_environment() | programs.QUICK_CARGO
    settings |= {"PATH": f"{rust}/bin:/usr/bin:/bin", "CARGO_NET_OFFLINE": "true"}
    host.write("/root/.cargo/bin/cargo", CARGO.format(settings=shlex.join(map("=".join, settings.items()))))
    host.run(f"chmod +x /root/.cargo/bin/cargo && cp -r --preserve=timestamps /srv/crates {crates}")
    run(bed, host, "--tags=ai_jail", cage_team_app=APP, ai_jail_src="", ai_jail_checksum="").succeeded()
    assert host.run("ai-jail --version", "dev1") == "ai-jail 2.14.0\n"


def test_a_container_is_a_clear_stop_and_a_failed_pilot_holds_the_rest(bed, host, name):
    host.run("mount --bind /dev/null /proc/version")  # as container runtimes cover parts of /proc
    other = bed.workstation(f"{name}-other")
    before = other.snapshot()
    common = {"cage_users": "dev1", "cage_team_app": APP, "cage_pilot": 1}
    result = play(bed, "workstations", workstations={host.name: {}, other.name: {}}, **common)
    assert "No jail can start for dev1" in result.summary
    assert ("this is a container" in result.summary, result.output.count("this is a container")) == (True, 1)
    assert re.search(rf"held +{other.name}", result.summary)
    assert other.snapshot() == before
    assert host.attempt("ls /usr/local/lib/agentcage").returncode  # a launcher would only have broken `claude`

    host.run("umount /proc/version")
    play(bed, "workstations", workstations={host.name: {}, other.name: {}}, **common).succeeded()
    assert hosts_allowed(other, "src/app") == {"a.example"}


def test_without_direct_launch_no_project_file_is_trusted_and_an_alias_is_reported(bed, host):
    host.run("echo 'alias claude=/opt/claude' >>.bashrc", "dev1")
    teams = {"cage_team_app": {**APP, "workstation": {**APP["workstation"], "direct_launch": "false"}}}
    result = run(bed, host, cage_team_off={"workstation": {"launchers": False}}, **teams).succeeded()
    assert "dev1: typing claude doesn't start the jail" in result.summary
    assert "off: launchers are off" in result.summary
    assert hosts_allowed(host, "src/app") == set()
    assert tomllib.loads(host.run("cat .ai-jail", "dev1"))["trust_project_config"] == []


def test_a_renamed_project_and_a_linked_home_file_keep_their_records(bed, host):
    common = {
        "cage_users": "dev1",
        "cage_team_a": {"workstation": {"projects": [{"path": "~/src/*", "mask": ["README", "*.pem"]}]}},
    }
    host.run("""touch src/app/a.pem && echo 'lockdown = true' >src/web/.ai-jail""", "dev1")
    host.run(
        "echo 'claude() { command claude; }' >>.bashrc",
        "dev1",
    )
    first = run(bed, host, **common).succeeded()
    assert "git tracks README, which looks empty in the jail" in first.summary
    assert "typing claude doesn't start the jail" in first.summary
    assert host.run("cd src/app && git status --porcelain", "dev1") == "?? .env\n"

    host.run(
        """sed -i 's/, "\\*.pem"//' src/app/.ai-jail && echo 'env_pass = ["GITEA_TOKEN"]' >src/etl/.ai-jail""", "dev1"
    )
    audit = run(bed, host, "--tags=jail_audit", **common).summary
    assert ("a.pem is not masked" in audit, "GITEA_TOKEN is passed" in audit) == (True, True)

    host.run("mv src/app src/moved && mkdir dot && mv .ai-jail dot/jail && ln -s dot/jail .ai-jail", "dev1")
    assert "moved/.ai-jail: the policy overrides" not in run(bed, host, **common).succeeded().summary
    run(bed, host, "-e", "cage_only=a", playbook="remove", **common).succeeded()
    assert host.attempt("grep -rl -e trust_project -e agentcage dot src/moved/.git/info", "dev1").stdout == ""


BREW = """#!/bin/sh
echo "$(id -un) $*" >>/tmp/calls
case $1 in
  info) echo '{"formulae": [{"versions": {"stable": "2.14.0"}}]}' ;;
  install) mkdir -p /opt/homebrew/opt/ai-jail/bin && cp /srv/ai-jail /opt/homebrew/opt/ai-jail/bin ;;
esac
"""
MISE = '#!/bin/sh\necho "$(id -un) $1 $2" >>/tmp/calls\nmkdir "$3" && cp /srv/ai-jail "$3"\n'


@pytest.mark.parametrize(
    ("method", "path", "script", "call"),
    [
        ("brew", "/opt/homebrew/bin/brew", BREW, "dev1 install akitaonrails/tap/ai-jail"),
        ("mise", "/usr/local/bin/mise", MISE, "root install-into github:akitaonrails/ai-jail@2.14.0"),
    ],
    ids=["brew", "mise"],
)
def test_the_tasks_around_an_installer_that_needs_the_internet(bed, host, method, path, script, call):
    """Scripts stand in for brew and mise, so this says nothing of how those programs behave."""
    host.write("/srv/ai-jail", OLD_BINARY.format("2.14.0"))
    host.write(path, script)
    host.run(f"chmod 755 /srv/ai-jail {path}; chown -R dev1 /opt/homebrew || true")
    run(bed, host, "--tags=ai_jail", cage_team_app=APP, ai_jail_method=method).succeeded()
    assert call in host.run("cat /tmp/calls")
    assert host.run("stat -c %U /usr/local/bin/ai-jail && ai-jail") == "root\nai-jail 2.14.0\n"


def test_apparmor_gets_a_profile_for_bwrap_alone(bed, host):
    """This kernel has no AppArmor. A file stands in for its sysctl, and a wrapper for its refusal."""
    run(bed, host, "--tags=bubblewrap", cage_team_app=APP).succeeded()
    refuses = "[ -e /run/loaded ] || { echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1; }"
    host.write(
        "/usr/sbin/apparmor_parser", '#!/bin/sh\n[ "$1" = --replace ] && cp "$2" /run/loaded || rm /run/loaded\n'
    )
    host.write("/usr/bin/bwrap", f"#!/bin/sh\n{refuses}\n")
    host.run("chmod 755 /usr/sbin/apparmor_parser; mount -t tmpfs tmpfs /proc/sys/kernel")
    host.write("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1")
    host.write("/etc/apparmor.d/usr.bin.totem", "/usr/bin/totem {\n  /usr/bin/bwrap Pux,\n}\n")
    run(bed, host, "--tags=bubblewrap", cage_team_app=APP).succeeded()
    assert "profile bwrap /usr/bin/bwrap flags=(unconfined)" in host.run("cat /run/loaded")
    assert host.run("cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1"

    theirs = "profile bwrap /usr/bin/bwrap flags=(attach_disconnected) {\n}\n"
    host.write("/etc/apparmor.d/bwrap-userns-restrict", theirs)
    run(bed, host, "--tags=bubblewrap", cage_team_app=APP).succeeded()
    assert host.run("cat /run/loaded; ls /etc/apparmor.d/agentcage* || true") == theirs

    host.run("rm /etc/apparmor.d/bwrap-userns-restrict /run/loaded")
    run(bed, host, "--tags=bubblewrap", cage_team_app=APP).succeeded()
    run(bed, host, "-e", "cage_only=app", playbook="remove").succeeded()
    assert host.attempt("ls /run/loaded || ls /etc/apparmor.d/agentcage-bwrap").returncode
