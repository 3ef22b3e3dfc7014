"""The one path to an agent: retries, budgets, vetoes and redaction."""

import os
from datetime import UTC, datetime

import pytest

import gauntlet
from helpers import bash, calls, drive, script, status, step_file, task, write


def test_a_passing_fault_is_retried_within_bounds(scratch):
    script(scratch, {"times": 5, "error": "unavailable"}, {})
    scratch.pipeline(task())

    drive(scratch, "run", to="parked_provider_unavailable")
    assert len(calls(scratch)) == 4

    drive(scratch, "resume", to="done")
    assert len(calls(scratch)) == 6


def test_a_usage_limit_keeps_the_tree_and_the_conversation(scratch):
    script(
        scratch,
        {"prompt": "was cut short", "tools": [bash("cat half.txt")]},
        {"tools": [write("half.txt", "half-way")], "error": "usage_limit"},
    )
    scratch.pipeline(task())
    drive(scratch, "run", to="parked_usage_limit")

    drive(scratch, "resume", to="done")

    assert step_file(scratch, "work/transcript.md").count("half-way") == 2


@pytest.mark.parametrize(("profile", "step"), [({"budget_usd": 1}, {}), ({}, {"budget_usd": 1})])
def test_an_overspend_halts_but_the_reply_is_not_paid_for_again(scratch, profile, step):
    script(scratch, {"usage": {"input_tokens": 5, "cost_usd": 1.5}}, **profile)
    scratch.pipeline(task(**step))

    assert "spent $1.5 of a $1 budget" in drive(scratch, "run", to="halted").stdout
    drive(scratch, "resume", to="done")

    assert len(calls(scratch)) == 1
    assert status(scratch)["totals"]["cost_usd"] == 1.5


def test_a_plugin_can_veto_a_call_before_anything_is_spent(scratch):
    class Window:
        @gauntlet.hookimpl
        def gauntlet_before_agent_call(self, call):
            raise gauntlet.Park("usage_window", f"no room for {call.profile}")

    scratch.plugins["window"] = Window()
    script(scratch, {})
    scratch.pipeline(task())

    assert "no room for builder" in drive(scratch, "run", to="parked_usage_window").stdout
    assert calls(scratch) == []


def test_what_an_agent_says_and_sees_is_redacted_everywhere(scratch):
    os.environ["SERVICE_TOKEN"] = "hunter2-hunter2"
    script(scratch, {"tools": [bash("echo hunter2-hunter2")], "reply": "It is hunter2-hunter2."})
    scratch.pipeline(task(output="notes.md"))

    result = drive(scratch, "run", to="done")

    stored = [path.read_text() for path in scratch.run().folder.rglob("*") if path.is_file()]
    assert not any("hunter2" in text for text in (result.stdout, *stored))


NOW = datetime(2026, 12, 25, 23, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("prose", "zone", "expected"),
    [
        ("5:40pm", "America/Los_Angeles", "2026-12-26T01:40"),
        ("5:40pm", "America/New_York", "2026-12-26T22:40"),
        ("12am", "UTC", "2026-12-26T00:00"),
        ("Jan 2, 2am", "America/Denver", "2027-01-02T09:00"),
        ("Dec 28th, 2026 5:02 PM.", "UTC", "2026-12-28T17:02"),
        ("soon", "UTC", None),
        ("4pm", "Nowhere/Land", None),
    ],
)
def test_a_reset_time_in_prose_is_read_in_its_zone(prose, zone, expected):
    moment = gauntlet.parse_reset_time(prose, zone, NOW)

    assert (moment and f"{moment:%Y-%m-%dT%H:%M}") == expected


def test_a_password_that_is_a_plain_word_garbles_nothing_and_a_real_one_is_pointed_out(scratch):
    os.environ |= {"POSTGRES_PASSWORD": "postgres", "SERVICE_TOKEN": "hunter2-hunter2"}
    script(scratch, {"reply": "Store hunter2-hunter2 in postgres."})
    scratch.pipeline(task(output="plan.md"))

    result = drive(scratch, "run", to="done")

    plan = (scratch.root / ".gauntlet/runs/feature/plan.md").read_text()
    assert plan == "Store [redacted SERVICE_TOKEN] in postgres.\n"
    assert "was redacted in plan.md" in result.stdout


@pytest.mark.parametrize(
    ("limit", "tools", "message"),
    [
        ({"max_turns": 2}, [bash("true")] * 3, "more tool calls than its max_turns of 2"),
        (
            {"agent_silent_timeout_s": 0.3},
            [bash("sleep 1")],
            "silent for its agent_silent_timeout_s",
        ),
    ],
)
def test_a_limit_halts_and_resume_goes_on_once_it_is_raised(scratch, limit, tools, message):
    script(scratch, {"tools": tools}, **limit)
    scratch.pipeline(task())
    assert message in drive(scratch, "run", to="halted").stdout

    script(scratch, {"tools": tools})

    drive(scratch, "resume", to="done")
