"""Where the launchers keep their own files on a workstation."""

from __future__ import annotations

HOME = "/usr/local/lib/agentcage"
BIN = f"{HOME}/bin"  # first on a developer's PATH
ENTER = f"{HOME}/enter"  # the first program in a jail, under each agent's name
JAIL_BIN = f"{HOME}/jail-bin"  # first on a jail's PATH
# Other roles own these two.
JAIL_RULES = "/usr/local/share/agentcage"  # below it, at each permission file's own path, the jail's version
THIRD_LINE = "/usr/local/lib/ai-jail-3"  # off the PATH, as version 3 must never be typed by hand in a project
STORE = "~/.local/state/agentcage"
WAYS = "/run/agentcage"  # in a jail; see launch/mounts.py
DETOUR = f"{WAYS}/root"
PROXY_PORT = 15919  # ai-jail's, on a jail's loopback
UPSTREAM_PROXY = "~/.agentcage-proxy.json"  # it may hold a password, and a jail can read /etc

UNTRUSTED = "cage-untrusted"
RUN = "cage-run"
WHY = "cage-why"
CAGED = "caged-"  # before an agent's name, for ai-jail; see launch/plan.py
