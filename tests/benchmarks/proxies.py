"""The gateway beside Debian's Squid, and the launcher's proxy beside ai-jail's."""

import json
import shlex
import time
from collections.abc import Iterator
from functools import partial

from ansible_collections.agentcage.fleet.plugins.module_utils._gateway import envoy
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway.envoy_types import extension
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway.plan import GatewayPlan
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.facts import make_facts

from tests.bed import gateway, internet
from tests.bed.processes import wait_for
from tests.harness import write_inventory
from tests.policies import valid

from .measure import Cost, Row, best, playbook, speed

NAMES = [*(f"host-{number}.example.org" for number in range(998)), "packages.example.org", "files.example.org"]
GATEWAY, LEAST_ENVOY, SQUID = 15128, 16128, 3128  # their ports
CURL = f"curl -fsS --cacert {internet.CA} -o /dev/null"
LARGE = "https://files.example.org/large"
WHEELS = """
import os, zipfile
for name in (f"small{number}" for number in range(200)):
    folder, info = f"/srv/registries/pypi.example.org/simple/{name}", f"{name}-1.dist-info"
    os.makedirs(folder)
    with zipfile.ZipFile(f"{folder}/{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "")
    with open(f"{folder}/index.html", "w") as page:
        page.write(f'<!DOCTYPE html><a href="{name}-1-py3-none-any.whl">{name}</a>')
"""
INSTALL = (
    "python3 $(ls /usr/share/python-wheels/pip-*.whl)/pip install -q --no-cache-dir --disable-pip-version-check "
    f"--target /tmp/packages --cert {internet.CA} -i https://pypi.example.org/simple $(seq -f small%g 0 199)"
)


def _timed(host, script, user="root") -> Cost:
    started = time.monotonic()
    output = host.run(script, user)
    return Cost(time.monotonic() - started, 0, 0, output)


def _start_internet(host) -> None:
    internet.start(host)
    host.run("mkdir -p /srv/registries/files.example.org && truncate -s 1G $_/large")


def _start_squid(host) -> None:
    host.write("/etc/squid/names", "\n".join(NAMES) + "\n")
    internet.start_company_proxy(host, only_names_in="/etc/squid/names")


def _least_envoy(port: int) -> dict:
    """One route to one fixed address, and the check of the handshake's name. It has no list, resolver or log."""

    def cluster(name, address):
        endpoints = [{"lb_endpoints": [{"endpoint": {"address": address}}]}]
        return {"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}}

    connect = {"upgrade_type": "CONNECT"}
    route = {"cluster": "inner", "upgrade_configs": [{**connect, "connect_config": {}}]}
    host = {"name": "all", "domains": ["*"], "routes": [{"match": {"connect_matcher": {}}, "route": route}]}
    http = {"route_config": {"virtual_hosts": [host]}, "http_filters": [extension("router")]}
    outer = {
        "address": {"socket_address": {"address": "127.0.0.1", "port_value": port}},
        "filter_chains": [{"filters": [extension("http", stat_prefix="outer", upgrade_configs=[connect], **http)]}],
    }
    onward = extension("tcp_proxy", stat_prefix="inner", cluster="host")
    inner = {
        "name": "inner",
        "internal_listener": {},
        "listener_filters": [extension("tls_inspector")],
        "filter_chains": [{"filter_chain_match": {"server_names": ["packages.example.org"]}, "filters": [onward]}],
    }
    clusters = [
        cluster("inner", {"envoy_internal_address": {"server_listener_name": "inner"}}),
        cluster("host", {"socket_address": {"address": internet.PUBLIC, "port_value": 443}}),
    ]
    return {
        "bootstrap_extensions": [extension("internal_listener")],
        "stats_config": {"stats_matcher": {"reject_all": True}},
        "static_resources": {"listeners": [outer, inner], "clusters": clusters},
    }


def _start_least_envoy(host, port: int) -> None:
    host.write("/etc/least.json", json.dumps(_least_envoy(port)))
    gateway.start(host, ("--config-path", "/etc/least.json", "--concurrency", "1", "--disable-hot-restart"))
    wait_for("Envoy", lambda: f":{port} " in host.run("ss -ltn"))


def the_gateway(bed) -> Iterator[Row]:
    host = bed.workstation("gateway", gateway.shares())
    _start_internet(host)
    _start_squid(host)
    team = valid(a={"egress": [{"host": name, "ports": [443]} for name in NAMES], "cluster": {"gateway": True}})
    plan = GatewayPlan("a", team.teams["a"].egress, make_facts({}), False, team.forbidden, None)
    gateway.put_files(host, envoy.files(plan))
    gateway.start(host, envoy.ARGUMENTS)
    gateway.wait_for_version(host, envoy.version_of(plan))
    _start_least_envoy(host, LEAST_ENVOY)

    def through(url: str, *ports: int) -> list[Cost]:
        sides = (partial(_timed, host, f"{CURL} -x 127.0.0.1:{port} {url} >/dev/null") for port in ports)
        return best(*sides, rounds=7)

    whole, least, squid = through("'https://packages.example.org/ok?[1-1000]'", GATEWAY, LEAST_ENVOY, SQUID)
    yield speed("The gateway, 1,000 short TLS connections", whole, squid, 1)
    yield speed("The least Envoy that checks a handshake's name, the same", least, squid, 1)
    yield speed("The gateway, a download of 1 GiB", *through(LARGE, GATEWAY, SQUID), 1)
    ours, peer = (
        int(host.run(f"awk '/VmHWM/{{print $2}}' /proc/$(pgrep -ox {name})/status")) / 1024
        for name in ("envoy", "squid")
    )
    yield Row("The gateway's peak, with 1,000 names", f"{ours:.0f} MB", f"{peer:.0f} MB", "", "128 MB", ours < 128)


def the_launchers(bed) -> Iterator[Row]:
    host = bed.workstation("laptop")
    _start_internet(host)
    host.run("python3 -", send=WHEELS)
    team = {"egress": ["pypi.example.org", "files.example.org"], "workstation": {"projects": ["~/src/app"]}}
    playbook(bed, "workstations.yml", "-i", write_inventory(bed, {"laptop": {}}, cage_users="dev1", cage_team_a=team))
    for work, script in {"pip installs 200 packages": INSTALL, "a download of 1 GiB": f"{CURL} {LARGE}"}.items():
        starts = ("cage-run", "/usr/local/bin/ai-jail --")
        sides = (
            partial(_timed, host, f"cd src/app && {start} sh -c {shlex.quote(script)}", "dev1") for start in starts
        )
        ours, peer = best(*sides)
        ratio, times = ours.wall / peer.wall, (f"{ours.wall:.1f} s", f"{peer.wall:.1f} s")
        yield Row(f"The launcher's proxy, {work}", *times, f"{ratio:.2f}x the time", "1.5x at most", ratio <= 1.5)
