"""The files that configure a gateway. They hold no secret, and Envoy reads them anew whenever they change."""

from __future__ import annotations

import json

from .._manifests.objects import Object, digest
from . import clusters, listeners, routes
from .envoy_types import extension, typed
from .listeners import FOLDER, from_file
from .plan import GatewayPlan

ROOTS = "roots"
START = f"{FOLDER}/envoy.json"
# A listener that a change replaces keeps its connections for a day, and hands each on at its next request.
ARGUMENTS = (
    *("--config-path", START, "--concurrency", "2", "--disable-hot-restart", "--log-level", "error"),
    *("--drain-time-s", "86400", "--drain-strategy", "immediate", "--file-flush-interval-msec", "500"),
)
CHECK = ("--config-path", START, "--mode", "validate", "--log-level", "error")


def as_file(content: object) -> str:
    return json.dumps(content, indent=1) + "\n"


def resources(kind: str, *items: Object) -> str:
    """A line for each, which keeps a diff readable and a thousand names within a ConfigMap."""
    return '{"resources": [\n' + ",\n".join(json.dumps(typed(kind, **item)) for item in items) + "\n]}\n"


def _start(**parts: Object) -> str:
    """It has no admin interface, and keeps no statistics that no one could read."""
    limit = extension("connections", max_active_downstream_connections=clusters.MOST_CONNECTIONS)
    return as_file(
        {
            "node": {"id": "gateway", "cluster": "gateway"},
            "bootstrap_extensions": [extension("internal_listener")],
            "stats_config": {"stats_matcher": {"reject_all": True}},
            "overload_manager": {
                "resource_monitors": [{**limit, "name": "envoy.resource_monitors.global_downstream_max_connections"}]
            },
            "layered_runtime": {
                "layers": [{"name": "own", "static_layer": {"re2.max_program_size.error_level": 10**5}}]
            },
            **parts,
        }
    )


def _routes(plan: GatewayPlan) -> dict[str, Object]:
    tables = [routes.names(plan), *(routes.rules(plan, host) for host in plan.opened)]
    return {table["name"]: table for table in tables}


def _clusters(plan: GatewayPlan) -> list[Object]:
    return clusters.render(plan, {"name": ROOTS, "sds_config": from_file(ROOTS)})


def _watching(name: str) -> Object:
    return {"rds": {"route_config_name": name, "config_source": from_file(name)}}


def version_of(plan: GatewayPlan) -> str:
    return digest([_routes(plan), _clusters(plan), listeners.render(plan, _watching)])[:16]


def files(plan: GatewayPlan) -> dict[str, str]:
    """Names and rules are in files of their own, so that a change to them touches no connection."""
    tables = {**_routes(plan), "health": routes.health(version_of(plan))}
    return {
        "envoy.json": _start(
            dynamic_resources={"lds_config": from_file("listeners"), "cds_config": from_file("clusters")}
        ),
        "listeners.json": resources("listener", *listeners.render(plan, _watching)),
        "clusters.json": resources("cluster", *_clusters(plan)),
        **{f"{name}.json": resources("routes", table) for name, table in tables.items()},
    }


def files_to_check(plan: GatewayPlan) -> dict[str, str]:
    """The same in one piece, as Envoy's validation reads no other file."""
    tables = {**_routes(plan), "health": routes.health("check")}
    static = {
        "listeners": listeners.render(plan, lambda name: {"route_config": tables[name]}),
        "clusters": _clusters(plan),
    }
    return {"envoy.json": json.dumps(json.loads(_start(static_resources=static)))}
