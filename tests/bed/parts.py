"""All that the bed fetches or builds, longest first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from . import image, programs, system

Part = Callable[[], object]
FOR_MACHINES: list[Part] = [
    programs.kube_router,
    programs.ai_jail,
    *(partial(image.root, name) for name in image.PACKAGES),
    programs.servers,
    programs.coredns,
    programs.envoy,
]
FOR_TESTS_AS_ROOT: list[Part] = [
    programs.agents,
    programs.ai_jail_dependencies,
    system.chromium,
    programs.oldest_python,
    programs.oldest_controller,
    programs.libraries,
    programs.newest_controller,
    programs.wheels,
    programs.galaxy_importer,
]


def prepare(parts: Sequence[Part]) -> None:
    """Side by side, as much of it waits for downloads."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: part(), parts))
