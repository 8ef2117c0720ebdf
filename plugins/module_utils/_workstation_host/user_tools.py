"""A developer's tools, where they fetch from, and which of their settings hold a credential. Runs as the user."""

from __future__ import annotations

import ipaddress
import os
import re
import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from .._base import files
from .._base.errors import CageError
from .._jail import tool_settings
from .._jail.exposure import within
from .._jail.launch import programs
from .._jail.toolchains import ALL_IN_PLACE, TOOLCHAINS, Syntax, Toolchain, found_in_place, settings_in, source_of
from .records import Registry, ToolSurvey

_ONLY_CREDENTIALS = (".m2/settings-security.xml", ".cargo/credentials", ".local/share/uv/credentials/credentials.toml")


def _text(path: str) -> str:
    return files.peek(os.path.realpath(path), "/").decode("utf-8-sig", "replace")


def with_credentials(home: str, environment: dict[str, str]) -> list[str]:
    """Real paths."""
    sources = (
        (source_of(file, home, environment), file.syntax)
        for toolchain in TOOLCHAINS.values()
        for file in settings_in(toolchain, home)
    )
    paths = [path for path, syntax in sources if tool_settings.holds_credential(_text(path), syntax)]
    paths += filter(os.path.isfile, (f"{home}/{name}" for name in _ONLY_CREDENTIALS))
    return list(map(os.path.realpath, paths))


def with_credentials_in_place(home: str, environment: dict[str, str]) -> list[str]:
    """Real paths, in folders that a jail may have whole."""
    found = found_in_place(ALL_IN_PLACE, home, environment)
    return [os.path.realpath(path) for path, syntax, *_ in found if tool_settings.holds_credential(_text(path), syntax)]


def _is_private(url: str) -> bool:
    """As ai-jail's proxy sees it. A name that doesn't resolve, as off the company's network, passes for public."""
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(urlsplit(url).hostname, None)]
    except (OSError, ValueError):
        return False
    ranges = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
    return any(address in ipaddress.ip_network(private) for address in addresses for private in ranges)


def _settings(name: str, home: str, environment: dict[str, str]) -> Iterator[tuple[str, Syntax]]:
    toolchain = TOOLCHAINS[name]
    yield from ((_text(source_of(file, home, environment)), file.syntax) for file in settings_in(toolchain, home))
    yield from ((_text(file.path), file.syntax) for file in found_in_place(toolchain.in_place, home, environment))
    yield "".join(f"{key}={environment[key]}\n" for key in toolchain.variables if environment.get(key)), "lines"


def _survey_of(toolchain: Toolchain, settings: Iterator[tuple[str, Syntax]], *, in_home: bool) -> ToolSurvey:
    urls, is_replaced = [], False
    for text, syntax in settings:
        try:
            urls += tool_settings.registries(text, syntax)
            is_replaced |= bool(re.search(toolchain.sets_registry, tool_settings.for_the_jail(text, syntax)))
        except CageError:  # a launch says what is wrong with the file
            continue
    # A path may hold a token.
    origins = dict.fromkeys("/".join(url.split("/")[:3]) for url in urls)
    return ToolSurvey(
        in_home=in_home,
        registries=[Registry(url=url, is_private=_is_private(url)) for url in origins],
        uses_built_in_registry=not is_replaced,
    )


def survey(home: str, environment: dict[str, str]) -> dict[str, ToolSurvey]:
    """For each toolchain of which the user has a program."""
    found = {}
    for name, toolchain in TOOLCHAINS.items():
        paths = [programs.find(program, os.get_exec_path(environment)) for program in toolchain.programs]
        if any(paths):
            in_home = any(within(os.path.realpath(path), os.path.realpath(home)) for path in paths if path)
            found[name] = _survey_of(toolchain, _settings(name, home, environment), in_home=in_home)
    return found
