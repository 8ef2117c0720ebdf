"""The playbook collect for 50 teams on three real nodes, whose sensor replays recordings."""

import collections
from collections.abc import Iterator
from unittest import mock

from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import collect
from ansible_collections.agentcage.fleet.plugins.module_utils._kube import execute

from tests.bed.control_plane import BEST_CRDS
from tests.bed.recording import replay
from tests.bed.sensor import Sensor
from tests.harness import rollout_of, write_inventory

from .measure import Row, best, growth, playbook, released_playbook, speed

NODES = ["node1", "node2", "node3"]
TEAMS = {f"t{number}": {"cluster": {"namespace": f"team-{number}"}} for number in range(50)}


def run(bed) -> Iterator[Row]:
    cluster = bed.cluster_with_nodes("real", BEST_CRDS, count=len(NODES))
    sensor = Sensor(cluster, NODES).start()
    variables = {f"cage_team_{name}": team for name, team in TEAMS.items()}
    inventory = write_inventory(bed, clusters={"c": {"cage_kubeconfig": cluster.kubeconfig}}, **variables)

    def released(name):
        return released_playbook(bed, f"{name}.yml", "-i", inventory)

    released("clusters")  # so that both can read the stored state
    sensor.stop()

    def export(copies):
        lines = "".join(replay("observe", team["cluster"]["namespace"]) for team in TEAMS.values())
        for node in NODES if copies else ():
            sensor.run(node, f"cat >new && for n in $(seq {copies}); do cat new; done >>tetragon.log", lines)

    def collected(copies):
        export(copies)
        return playbook(bed, "collect.yml", "-i", inventory)

    def anew(work):
        stored = cluster.kubectl("get", "configmaps", "-n", "agentcage", "-o", "name").split()
        cluster.kubectl("delete", "-n", "agentcage", *(name for name in stored if "/evidence-" in name))
        return work()

    first, again = collected(10), collected(0)
    export(90)
    tenfold, peer = best(lambda: anew(lambda: collected(0)), lambda: anew(lambda: released("collect")), rounds=2)
    with mock.patch.object(execute, "stream", wraps=execute.stream) as stream:
        old_bytes = collect.run(rollout_of(cluster.kubeconfig, **TEAMS))["bytes_read"]
    asked = collections.Counter(call.args[1]["spec"]["nodeName"] for call in stream.call_args_list)
    result = f"{max(asked.values())} exec a node, {old_bytes} old bytes"
    met = (asked, old_bytes) == (dict.fromkeys(NODES, 1), 0)
    yield Row(
        "`collect`, 50 teams, nothing new",
        f"{again.wall:.1f} s",
        f"{first.wall:.1f} s",
        result,
        "once a node, no old bytes",
        met,
    )
    yield growth("`collect`, 315,000 events against 31,500", tenfold, first)
    yield speed("`collect`, 315,000 events, against the release", tenfold, peer, 3)
