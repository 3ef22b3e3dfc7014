import json
from http.client import HTTPConnection
from pathlib import Path

import pytest

from helpers import audit, script, shell, task

HOLD = 'env > "$HOME/e"; mv "$HOME/e" "$HOME/env"; until test -e "$HOME/go"; do sleep 0.05; done'
LS = {"tool_name": "Bash", "tool_input": {"command": "ls"}}


@pytest.fixture
def env(scratch):
    """The environment of a step of a run whose judge is up."""
    script(scratch, {})
    scratch.pipeline(shell("hold", HOLD), task())
    scratch.spawn("run", "feature")
    scratch.wait_until((Path.home() / "env").exists)
    return dict(line.partition("=")[::2] for line in (Path.home() / "env").read_text().splitlines())


def send(env, method, route, body=None, token=None):
    connection = HTTPConnection(env["GAUNTLET_JUDGE_URL"].removeprefix("http://"))
    headers = {"X-Gauntlet-Token": env["GAUNTLET_JUDGE_TOKEN"] if token is None else token}
    connection.request(method, route, body if isinstance(body, str) else json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_a_runs_judge_decides_for_callers_with_its_token_and_keeps_a_log(scratch, env):
    assert env["GAUNTLET_JUDGE_URL"].startswith("http://127.0.0.1:")
    assert send(env, "GET", "/healthz", "", token="") == (200, {"status": "ok"})
    outside = {"tool_name": "Write", "tool_input": {"file_path": "/etc/motd"}, "repo_root": "/"}

    allowed, denied = (send(env, "POST", "/decide", call)[1] for call in (LS, outside))

    assert (allowed["decision"], allowed["source"]) == ("allow", "fast-path")
    assert denied["decision"] == "deny"
    assert denied.keys() == {"decision", "source", "rationale", "risk_category", "matched_rule"}
    assert [row["run_id"] for row in audit(scratch)] == [env["GAUNTLET_RUN_ID"]] * 2
    stored = (path.read_text() for path in scratch.run().folder.rglob("*") if path.is_file())
    assert not any(env["GAUNTLET_JUDGE_TOKEN"] in text for text in stored)


def test_any_other_request_is_refused(scratch, env):
    statuses = [
        send(env, "POST", "/decide", LS, token="wrong")[0],
        send(env, "POST", "/decide", LS | {"run_id": "another"})[0],
        send(env, "POST", "/decide", "not json")[0],
        send(env, "POST", "/decide", {"tool_name": "Bash", "tool_input": "ls"})[0],
        send(env, "POST", "/hook/no-such-turn", LS)[0],
    ]

    assert statuses == [401, 403, 400, 400, 404]
    assert audit(scratch) == []
