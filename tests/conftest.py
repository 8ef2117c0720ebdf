import gc

import pytest
from hypothesis import settings

from tests import schedule

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(schedule.lane(item)))
        if schedule.is_slow(item):
            item.add_marker(pytest.mark.slow)
    items.sort(key=schedule.place)


def pytest_collection_finish():
    """What is loaded by now stays to the end, and need not be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(20_000)
