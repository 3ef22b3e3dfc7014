import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("helpers", "real_agents")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

IN_CI = bool(os.environ.get("CI"))
PINNED = Path(__file__).parents[1] / ".clis" / "node_modules" / ".bin"


@pytest.fixture(scope="session")
def find_cli():
    """The path of a pinned agent CLI, which `make test` fetches."""

    def find(name):
        found = shutil.which(name, path=PINNED)
        if not found:
            (pytest.fail if IN_CI else pytest.skip)(f"no {name}; `make test` fetches it with npm")
        return found

    return find
