"""Gives a disposable workstation an "internet" of stand-ins, on addresses of its own loopback device."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path

from .certificates import write_certificate
from .machine import Machine

PUBLIC, PRIVATE, OWN = "198.51.100.10", "10.99.0.10", "198.51.100.11"
NAMES = {
    PUBLIC: (
        *("api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "gateway.example.org"),
        *(f"{name}.example.org" for name in ("packages", "data", "forge", "pypi", "files", "crates", "goproxy")),
        *("pkg.example.org", "eu.pkg.example.org", "a.eu.pkg.example.org", "other.example.net"),
    ),
    PRIVATE: ("wiki.corp.example.org", "hr.corp.example.org", "maven.corp.example.org"),
}
# These lead inward, or to a server that has no certificate for them.
ODD_NAMES = {
    "10.99.0.10": "inward.pkg.example.org",
    "127.0.0.1": "loop.pkg.example.org",
    OWN: "own.example.org",
    PUBLIC: "impostor.example.org",
}
HOSTS = {name: at for at, names in NAMES.items() for name in names} | {name: at for at, name in ODD_NAMES.items()}
CA = "/etc/standins/ca.crt"


def start(host: Machine) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_certificate(Path(folder), [name for names in NAMES.values() for name in names])
        for path in Path(folder).iterdir():
            host.write(f"/etc/standins/{path.name}", path.read_text())
    host.write("/etc/standins/server.py", Path(__file__).with_name("standins.py").read_text())
    for address, names in NAMES.items():
        host.run(f"ip address add {address}/32 dev lo && echo {address} {' '.join(names)} >>/etc/hosts")
    # Calls to a stand-in come from another address, as they would if it were far away.
    host.run(f"ip address add {OWN}/32 dev lo; ip route replace local {PUBLIC} dev lo table local src {OWN}")
    host.run("".join(f"echo {address} {name} >>/etc/hosts; " for address, name in ODD_NAMES.items()))
    host.run(f"git config --system http.sslCAInfo {CA}")
    host.run("setsid python3 /etc/standins/server.py 0.0.0.0 </dev/null >/var/log/standins 2>&1 &")
    host.run("for try in $(seq 100); do grep -q listening /var/log/standins && exit; sleep 0.1; done; exit 1")


def connect(host: Machine, network_of: str) -> None:
    """Makes the host the internet of the network that this process is in, such as a cluster's."""

    def ip(process: str, *commands: str) -> None:
        command = ["nsenter", "--net", f"--target={process}", "ip", "-batch", "-"]
        subprocess.run(command, input="\n".join(commands), text=True, check=True)

    ip(network_of, f"link add out type veth peer name in netns {host.pid}", "address add 169.254.9.1/30 dev out")
    ip(host.pid, "address add 169.254.9.2/30 dev in", "link set in up", "route add default via 169.254.9.1")
    ip(network_of, "link set out up", *(f"route add {address} via 169.254.9.2" for address in NAMES))


def requests(host: Machine) -> list[dict]:
    """What the stand-ins were sent since this was last asked."""
    return list(map(json.loads, host.run("touch /var/log/standins.jsonl; cat $_; : >$_").splitlines()))


def add_repositories(host: Machine, *paths: str) -> None:
    """Each with one commit. Anyone may fetch, and a push needs the forge's login."""
    source = "-c safe.directory='*' clone -q --bare --no-local /home/dev1/src/app"
    host.run("git config --global safe.directory '*'")
    for path in paths:
        host.run(f"git {source} /srv/forge/{path}.git")


def start_company_proxy(host: Machine, login: str = "", only_names_in: str = "") -> None:
    """Debian's Squid, on port 3128. `login` is a user and a password, with a colon between them."""
    check = """#!/bin/sh\nwhile read -r user word; do [ "$user:$word" = "$1" ] && echo OK || echo ERR; done\n"""
    host.write("/etc/squid/check", check)
    program = f"auth_param basic program /etc/squid/check {login}\nacl known proxy_auth REQUIRED\n"
    access = f"{program}http_access allow known\n" if login else "http_access allow all\n"
    if only_names_in:
        access = f'acl listed dstdomain -n "{only_names_in}"\nhttp_access deny !listed\n{access}'
    common = "http_port 3128\ncache deny all\npinger_enable off\nmax_filedescriptors 4096\n"
    host.write("/etc/squid/squid.conf", f"{common}access_log stdio:/var/log/squid/access.log\n{access}")
    host.run("chmod 755 /etc/squid/check; setsid squid -N </dev/null >/var/log/squid/start 2>&1 &")
    host.run("for try in $(seq 200); do ss -ltn | grep -q :3128 && exit; sleep 0.1; done; cat /var/log/squid/*; exit 1")
