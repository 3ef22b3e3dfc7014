"""One run with all four example plugins, which must be installed."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pi.test_pi import pi_profile

from gauntlet.testing import Call, Say


class Topic(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.messages.append(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def ntfy():
    with HTTPServer(("127.0.0.1", 0), Topic) as server:
        server.messages = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_pi_builds_under_acmes_rules_and_the_owner_hears_of_the_gate(scratch, model_server, ntfy):
    model = model_server(
        [
            Call("write", {"path": "legacy/greet.py", "content": "hello\n"}),
            Call("write", {"path": "src/greet.py", "content": "hello\n"}),
            Call(
                "edit", {"path": "src/greet.py", "edits": [{"oldText": "hello", "newText": "hi"}]}
            ),
            Say("Made it."),
            Say("It greets you."),
        ]
    )
    del os.environ["GAUNTLET_NOTIFY_DISABLED"]
    scratch.configure(
        agents={"builder": pi_profile(model)},
        judge={"required": ["acme"]},
        ntfy_url=f"http://127.0.0.1:{ntfy.server_port}/builds",
        notify={"desktop": False},
    )
    scratch.pipeline(
        {"id": "build", "type": "agent_task", "agent": "builder", "prompt_text": "Greet."},
        {"id": "log", "type": "changelog", "agent": "builder"},
        {"id": "gate", "type": "human_gate"},
    )

    output, _ = scratch.spawn("run", "feature").communicate()

    assert output.endswith("run status: parked\n"), output
    tree = scratch.run().worktree
    assert "legacy/ is frozen" in model.requests[1].text
    assert [path.read_text() for path in tree.glob("*/greet.py")] == ["hi\n"]
    assert [path.read_text() for path in tree.glob("changelog.d/*")] == ["It greets you.\n"]
    assert [(each["topic"], each["title"]) for each in ntfy.messages] == [
        ("builds", "feature: gate reached")
    ]
