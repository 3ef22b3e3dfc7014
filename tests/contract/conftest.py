import shutil
import sys

import pytest

from providers import provider  # noqa: F401
from real_agents import Claude, Codex, need


@pytest.fixture(params=[Claude, Codex], ids=lambda cli: cli.name)
def cli(request):
    return request.param


@pytest.fixture
def builder(scratch, model_server, find_cli):
    """Call it to make a real CLI the builder, behind a model that gives these answers."""

    def configure(cli, *answers, **keys):
        server = model_server(answers[0] if callable(answers[0]) else answers)
        profile = cli.profile(find_cli(cli.name), server) | keys
        scratch.configure(agents={"builder": profile}, dependency_retry_base_s=0)
        return server

    return configure


@pytest.fixture
def sandboxes():
    need(
        sys.platform == "darwin" or (shutil.which("bwrap") and shutil.which("socat")),
        "bubblewrap and socat",
    )
