"""Failures that no scripted model can provoke, played back by a stand-in for each CLI."""

import json
import sys

import pytest

from helpers import drive, status, task

INIT = {"type": "system", "subtype": "init", "session_id": "s"}
THREAD = {"type": "thread.started", "thread_id": "t"}

READ_BACK = """
import json, sys
if "--no-session-persistence" in sys.argv:
    report = {"effective": json.loads(sys.argv[sys.argv.index("--settings") + 1])}
    print(json.dumps({"type": "control_response", "response": {"response": report}}))
    sys.exit()
"""


def failed_result(text):
    return {"type": "result", "subtype": "success", "is_error": True, "result": text}


def failed_turn(text):
    return {"type": "turn.failed", "error": {"message": text}}


@pytest.fixture
def replay(scratch):
    def configure(adapter, events, stderr="", exit_code=1):
        lines = "".join(json.dumps(event) + "\n" for event in events)
        program = f"print({lines!r}); sys.stderr.write({stderr!r}); sys.exit({exit_code})"
        scratch.write("cli", f"#!{sys.executable}\n{READ_BACK}\n{program}\n").chmod(0o755)
        profile = {"adapter": adapter, "executable": "./cli"}
        scratch.configure(agents={"builder": profile}, dependency_retry_attempts=0)
        scratch.pipeline(task())

    return configure


OUTAGE, LIMIT = "parked_provider_unavailable", "parked_usage_limit"


@pytest.mark.parametrize(
    ("adapter", "events", "stderr", "state"),
    [
        ("claude-code", [INIT, failed_result("API Error: Overloaded")], "", OUTAGE),
        (
            "claude-code",
            [INIT, failed_result("Limiting requests (not your usage limit)")],
            "",
            OUTAGE,
        ),
        (
            "claude-code",
            [INIT, failed_result("You've hit your weekly limit · resets 4pm (UTC)")],
            "",
            LIMIT,
        ),
        ("claude-code", [INIT], "Killed", OUTAGE),
        ("claude-code", [], "error: unknown option", "halted"),
        ("codex", [THREAD, failed_turn("Selected model is at capacity.")], "", OUTAGE),
        ("codex", [THREAD, {"type": "error", "message": "Reconnecting... 2/5"}], "", OUTAGE),
        ("codex", [THREAD, failed_turn('{"error": "bad schema"}')], "", "halted"),
        ("codex", [], "ERROR failed to load models cache: missing field", OUTAGE),
        ("codex", [], "error: unexpected argument", "halted"),
    ],
)
def test_a_failure_is_typed(scratch, replay, adapter, events, stderr, state):
    replay(adapter, events, stderr)

    drive(scratch, "run", "--no-judge", to=state)


def test_claudes_limit_event_gives_the_reset_time(scratch, replay):
    limit = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "rejected", "resetsAt": 4102444800},
    }
    replay("claude-code", [INIT, limit, failed_result("In some new wording.")])

    drive(scratch, "run", "--no-judge", to=LIMIT)

    assert status(scratch)["quota"] == {"reset_at": "2100-01-01T00:00:00+00:00"}


def test_talk_of_a_limit_in_a_reply_is_no_limit(scratch, replay):
    said = "The file says: You've hit your session limit"
    result = {"type": "result", "is_error": False, "terminal_reason": "completed", "result": said}
    replay("claude-code", [INIT, "not an object", result], exit_code=0)

    drive(scratch, "run", "--no-judge", to="done")


def test_codex_is_stopped_if_it_acts_before_its_hooks_have_checked_in(scratch, replay):
    command = {"id": "1", "type": "command_execution", "command": "ls"}
    replay("codex", [THREAD, {"type": "item.started", "item": command}], exit_code=0)

    assert "hooks did not reach the judge" in drive(scratch, "run", to="halted").stdout


@pytest.mark.parametrize("outcome", [{}, {"is_error": True, "content": "Exit code 1"}])
def test_a_tool_that_ran_without_its_hook_stops_the_step(scratch, replay, outcome):
    ran = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "", **outcome}
    done = {"type": "result", "is_error": False, "terminal_reason": "completed", "result": "Ok."}
    replay(
        "claude-code", [INIT, {"type": "user", "message": {"content": [ran]}}, done], exit_code=0
    )

    result = drive(scratch, "run", to="halted")

    assert "toolu_1 of builder ran without the judge's allow" in result.stdout
