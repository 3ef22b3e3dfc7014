"""`gauntlet-judge-hook`, against `gauntlet judge serve` and against judges that are broken."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

HOOK = Path(sys.executable).with_name("gauntlet-judge-hook")


def hook(command="ls", payload=None):
    """The exit code, the decision and its reason."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": "/repo/src"}
    stdin = json.dumps(call, ensure_ascii=False).encode() if payload is None else payload
    done = subprocess.run([HOOK], input=stdin, capture_output=True)
    if not done.stdout:
        return done.returncode, None, done.stderr.decode()
    said = json.loads(done.stdout)["hookSpecificOutput"]
    assert said["hookEventName"] == "PreToolUse"
    reason = said["permissionDecisionReason"]
    assert done.stderr.decode() == (f"{reason}\n" if done.returncode else "")
    return done.returncode, said["permissionDecision"], reason


@pytest.fixture
def in_a_run(scratch):
    os.environ |= {
        "GAUNTLET_RUN_ID": "run-1",
        "GAUNTLET_STEP_ID": "implement",
        "GAUNTLET_REPO_ROOT": "/repo",
        "GAUNTLET_JUDGE_TOKEN": "a-token-for-tests",
    }


@pytest.fixture
def listener(in_a_run):
    """The socket at the judge's address. Nothing listens on it yet."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        os.environ["GAUNTLET_JUDGE_URL"] = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        yield reserved


@pytest.mark.usefixtures("scratch")
def test_outside_a_run_it_makes_no_noise():
    assert hook(payload=b"not even JSON") == (0, None, "")


@pytest.mark.usefixtures("in_a_run")
def test_it_passes_on_the_judges_verdict_and_reason(serve):
    serve("--run-id", "run-1")

    assert hook("touch ../né.txt")[:2] == (0, "allow")
    code, decision, reason = hook("touch ../../né.txt")
    assert (code, decision, "/né.txt" in reason) == (2, "deny", True)
    assert hook("gauntlet approve feature")[:2] == (2, "deny")


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("GAUNTLET_JUDGE_TOKEN", "", "GAUNTLET_JUDGE_TOKEN is not"),
        ("GAUNTLET_JUDGE_TOKEN", "wrong", "401"),
        ("GAUNTLET_RUN_ID", "run-2", "403"),
        ("GAUNTLET_JUDGE_URL", "nonsense", "must be a loopback URL"),
    ],
)
@pytest.mark.usefixtures("in_a_run")
def test_a_missing_or_wrong_credential_denies_even_a_person(serve, name, value, complaint):
    serve("--run-id", "run-1")
    os.environ |= {name: value, "GAUNTLET_JUDGE_MODE": "interactive"}

    code, decision, reason = hook()

    assert (code, decision) == (2, "deny")
    assert complaint in reason


@pytest.mark.usefixtures("listener")
@pytest.mark.parametrize(
    "payload", [b"", b"{", b"[]", b"{}", b'{"a": 1} 2', b"\xff", b"[" * 99_999], ids=range(7)
)
def test_bad_input_denies(payload):
    code, decision, reason = hook(payload=payload)

    assert (code, decision, reason.startswith("the hook's input")) == (2, "deny", True)


@pytest.mark.usefixtures("listener")
@pytest.mark.parametrize(
    ("mode", "outcome"), [("unattended", (2, "deny")), ("interactive", (0, "ask"))]
)
def test_once_the_judge_is_gone_an_agent_is_denied_and_a_person_is_asked(mode, outcome):
    os.environ["GAUNTLET_JUDGE_MODE"] = mode

    assert hook()[:2] == outcome


@pytest.mark.parametrize(
    "response",
    [
        b"",
        b"allow",
        b"HTTP/1.0 200 OK\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\n{}",
        b'HTTP/1.0 200 OK\r\n\r\n{"decision": "ALLOW"}',
        b'HTTP/1.0 200 OK\r\n\r\n{"decision": ["allow"]}',
        b'HTTP/1.0 500 Oops\r\n\r\n{"decision": "allow"}',
    ],
)
def test_an_odd_answer_denies(listener, response):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(response)

    listener.listen()
    threading.Thread(target=answer, daemon=True).start()

    assert hook()[:2] == (2, "deny")


@pytest.mark.slow
def test_a_judge_that_stays_silent_denies(listener):
    listener.listen()

    code, decision, reason = hook()

    assert (code, decision, "timed out" in reason) == (2, "deny", True)


@pytest.mark.usefixtures("in_a_run")
def test_what_no_rung_decides_is_left_to_a_person_who_is_there(serve):
    serve()
    assert hook("unheard-of-tool")[:2] == (2, "deny")

    os.environ["GAUNTLET_JUDGE_MODE"] = "interactive"

    assert [hook(command)[1] for command in ("unheard-of-tool", "git push -f")] == ["ask", "deny"]


@pytest.mark.usefixtures("in_a_run")
def test_a_session_that_has_wandered_home_does_not_make_it_the_worktree(serve):
    serve()
    del os.environ["GAUNTLET_REPO_ROOT"]
    call = {"tool_name": "Bash", "tool_input": {"command": "rm -r work"}, "cwd": str(Path.home())}

    code, _, reason = hook(payload=json.dumps(call).encode())

    assert (code, "holds the home folder" in reason) == (2, True)
