"""A builder that its sandbox keeps from a registry shows at the gate, with a remedy that works."""

import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ruamel.yaml import YAML

from consoles import Console
from gauntlet.testing import Say
from helpers import drive, gate, task
from real_agents import Claude, Codex

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandboxes")]

# Claude Code's sandbox keeps loopback from its proxy, through which any other host is reached.
AS_IF_REMOTE = "env -u NO_PROXY -u no_proxy"


class Empty(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        server.requests, server.url = [], f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def installing(scratch, cli, script):
    """A model that runs the script once in each conversation."""
    scratch.write("build.sh", script)
    scratch.commit()
    run = cli.shell("touch a.txt; sh build.sh")
    return lambda request: Say("Done.") if request.tool_results else run


def downloading(url):
    code = f"from urllib.request import urlopen; urlopen('{url}/tool.tgz')"
    return f'{AS_IF_REMOTE} {sys.executable} -c "{code}"'


@pytest.mark.parametrize("tool", ["pip", "npm"])
def test_the_gate_shows_a_package_manager_that_was_denied(scratch, builder, cli, registry, tool):
    install = {
        "pip": f"{sys.executable} -m pip install --isolated --retries 0 -i {registry.url} left-pad",
        "npm": f"npm install --fetch-retries 0 --registry {registry.url} left-pad",
    }[tool]
    builder(cli, cli.shell(f"{AS_IF_REMOTE} {install} 2>&1 | tail -40"), Say("Done."))
    scratch.pipeline(task(), gate(policy="auto_when_clean"))

    result = drive(scratch, "run", "--no-judge", to="parked_gate")

    assert registry.requests == []
    assert re.search(r"Warning: builder .* network .*`worktree.setup`", result.stdout)
    assert "there is a warning about the work" in result.stdout


def test_the_remedy_works_as_it_is_written(scratch, builder, cli, registry):
    model = installing(scratch, cli, downloading(registry.url))
    builder(cli, model)
    scratch.pipeline(task(), gate(), gate("last"))
    drive(scratch, "run", to="parked_gate")
    (warning,) = scratch.run().state.step("work").warnings
    assert registry.requests == []

    builder(cli, model, **YAML(typ="safe").load(re.search(r"add `(.+?)`", warning)[1]))
    drive(scratch, "reject", "--notes", "The network is open now.", to="parked_gate")

    assert registry.requests == ["/tool.tgz"]
    assert scratch.run().state.step("work").warnings == [warning]
    assert "Warning:" not in drive(scratch, "approve", to="parked_gate").stdout


def test_a_gate_in_a_later_stage_shows_it_in_the_console_too(scratch, builder, registry):
    builder(Codex, installing(scratch, Codex, downloading(registry.url)))
    stages = [{"id": "build", "steps": [task()]}, {"id": "end", "steps": [gate()]}]
    scratch.pipeline(stages=stages)

    assert "Warning: builder had no network" in drive(scratch, "run", to="parked_gate").stdout
    assert "Warning: builder had no network" in Console(scratch).page("/runs/feature/gate").words


@pytest.mark.parametrize(
    ("cli", "script", "keys"),
    [
        pytest.param(Claude, "{} >/dev/null 2>&1; true", {}, id="telemetry"),
        pytest.param(Claude, "{}", {"repo_write": False}, id="a reader"),
        pytest.param(Codex, "{}", {"repo_write": False}, id="Codex as a reader"),
    ],
)
def test_a_denial_that_costs_the_work_nothing_is_not_shown(
    scratch, builder, registry, cli, script, keys
):
    scratch.write("build.sh", script.format(downloading(registry.url)))
    scratch.commit()
    server = builder(cli, cli.shell("sh build.sh"), Say("Done."))
    scratch.pipeline(task(**keys))

    drive(scratch, "run", to="done")

    assert re.search("sandbox_violations|urlopen error", server.requests[-1].text)
    assert scratch.run().state.step("work").warnings == []


def test_a_file_that_mentions_a_network_error_is_no_denial(scratch, builder, cli):
    scratch.write("notes.txt", "On a 403 from the proxy, or EAI_AGAIN, try again.\n")
    scratch.commit()
    server = builder(cli, cli.shell("cat notes.txt"), Say("Done."))
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    assert "EAI_AGAIN" in server.requests[-1].text
    assert scratch.run().state.step("work").warnings == []
