import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from real_agents import need

pytest.register_assert_rewrite("helpers")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

PINNED = Path(__file__).parents[1] / ".clis" / "node_modules" / ".bin"


@pytest.fixture(scope="session")
def find_cli():
    """The path of a pinned agent CLI, which `make test` fetches."""

    def find(name):
        return need(shutil.which(name, path=PINNED), f"{name}, which `make test` fetches with npm")

    return find
