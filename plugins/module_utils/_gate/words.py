"""Calls, for people."""

from __future__ import annotations

from .._policy.network import Network


def endpoint(protocol: str, network: Network, port: int) -> str:
    where = str(network.network_address if network.num_addresses == 1 else network)
    where = f"[{where}]" if network.version == 6 else where
    return f"{where}{f':{port}' if port else ''}/{protocol}"
