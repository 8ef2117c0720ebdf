"""Whether a token for one of a team's audiences would be good for the API server too."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.errors import CageError, Message
from ..._kube.api import Api, ApiError

UNKNOWN = Message(
    "whether cluster.token_audiences has the API server's own is unknown, as its issuer can't be read",
    "bind the role agentcage-workloads of docs/rbac.yml",
)


def are_known_to_be_foreign(api: Api, audiences: Sequence[str]) -> bool:
    """Raises if one is the server's issuer, which is its audience unless --api-audiences says otherwise."""
    try:
        issuer = str(api.request("GET", "/.well-known/openid-configuration").get("issuer"))
    except ApiError:
        return False
    if issuer in audiences:
        raise CageError(
            f"{issuer} in cluster.token_audiences is the API server's own", "take it out, or set cluster.token"
        )
    return True
