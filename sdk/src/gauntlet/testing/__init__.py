"""A kit for testing plugins: a scratch project, a scripted model, and a suite for adapters.

Load its fixtures with `pytest_plugins = ["gauntlet.testing"]`, or with `pytest -p`.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from gauntlet.scripted_model import Call, ModelRequest, ModelServer, Refuse, Say, Script
from gauntlet.testing._conformance import AdapterConformance
from gauntlet.testing._scratch import Result, Scratch

__all__ = [
    "AdapterConformance",
    "Call",
    "ModelRequest",
    "ModelServer",
    "Refuse",
    "Result",
    "Say",
    "Scratch",
]

_KEPT_VARIABLES = (
    "PATH",
    "LANG",
    "LC_",
    "TMPDIR",
    "PYTHON",
    "PYTEST_",
    "COVERAGE_",
    "LD_LIBRARY_PATH",
)


@pytest.fixture
def scratch(tmp_path: Path) -> Iterator[Scratch]:
    """A git repository, in an environment with a HOME of its own and none of your keys."""
    home = tmp_path / "home"
    home.mkdir()
    env = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_VARIABLES)}
    env |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "GAUNTLET_NOTIFY_DISABLED": "1"}
    with mock.patch.dict(os.environ, env, clear=True), Scratch(tmp_path / "repo") as project:
        yield project


@pytest.fixture
def model_server() -> Iterator[Callable[[Script], ModelServer]]:
    """Call it with a script to start a `ModelServer` that lasts as long as the test."""
    with ExitStack() as servers:
        yield lambda script: servers.enter_context(ModelServer(script))
