"""A profile's skills and MCP servers reach each real CLI, and stay behind the judge."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import mcp_server
from gauntlet.testing import Call, Say
from helpers import audit, drive, task
from real_agents import OPENCODE
from sandboxing import confine

pytestmark = pytest.mark.slow

SERVER = {"command": sys.executable, "args": [mcp_server.__file__]}


class OverHttp(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.tokens.add(self.headers["Authorization"])
        body = json.dumps(mcp_server.answer(request)).encode() if "id" in request else b""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send_error(405)

    def log_message(self, *_):
        pass


@pytest.fixture
def remote(scratch):
    """A server on loopback. `entry` is for a profile's `mcp_servers`."""
    os.environ["DOCS_TOKEN"] = "dummy-docs-token"
    with ThreadingHTTPServer(("127.0.0.1", 0), OverHttp) as http:
        http.tokens = set()
        threading.Thread(target=http.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}/mcp"
        http.entry = {"url": url, "token_env": "DOCS_TOKEN", "allow": ["look*"]}
        yield http
        http.shutdown()


def test_a_server_is_reached_by_its_url_with_its_token(scratch, builder, cli, remote):
    servers = {"my-docs": remote.entry}
    model = builder(cli, cli.mcp("my-docs", "lookup"), Say("Done."), mcp_servers=servers)
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    assert "the port is 4711" in model.requests[-1].text
    assert remote.tokens == {"Bearer dummy-docs-token"}


def test_an_acp_agent_reaches_a_server_by_its_url_too(scratch, model_server, remote):
    confine(scratch)
    model = model_server([Call("docs_lookup", {}), Say("Done.")])
    profile = OPENCODE.profile(model) | {"mcp_servers": {"docs": remote.entry}}
    scratch.configure(agents={"builder": profile})
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    assert "the port is 4711" in model.requests[-1].text
    assert remote.tokens == {"Bearer dummy-docs-token"}


def test_a_tool_that_nobody_vouched_for_does_not_run(scratch, builder, cli):
    model = builder(cli, cli.mcp("docs", "lookup"), Say("Done."), mcp_servers={"docs": SERVER})
    scratch.pipeline(task())

    drive(scratch, "run", to="halted")

    assert [(row["tool_name"], row["decision"]) for row in audit(scratch)] == [
        ("mcp__docs__lookup", "deny")
    ]
    assert "4711" not in model.requests[-1].text


def test_an_agent_does_not_go_on_without_its_server(scratch, builder, cli):
    builder(cli, Say("Done."), mcp_servers={"docs": {"command": "false"}})
    scratch.pipeline(task())

    assert "docs" in drive(scratch, "run", to="halted").stdout
