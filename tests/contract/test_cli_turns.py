"""Conversations, usage, settings and failures of the real CLIs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from crashing import kill
from gauntlet.testing import Call, Refuse, Say
from helpers import (
    BRANCH,
    DOCUMENTS,
    PLAN,
    cycle,
    drive,
    executable,
    on_branch,
    shell,
    status,
    step_file,
    task,
    trees,
)
from real_agents import Claude, Codex


def test_a_repair_continues_the_conversation_and_usage_is_counted_once(scratch, builder, cli):
    scratch.pipeline(task(output="plan.md", validate="plan_phases"))
    server = builder(cli, Say("No block here."), cli.shell("touch judged.txt"), Say(PLAN))

    drive(scratch, "run", to="done")

    assert "No block here." in server.requests[1].text
    assert "no ```gauntlet-phases block" in server.requests[1].text
    report = status(scratch)
    assert report["steps"][0]["judge_tool_calls"] == {"allowed": 1, "denied": 0}
    totals = report["totals"]
    tokens = totals["input_tokens"], totals["cached_input_tokens"], totals["output_tokens"]
    assert tokens == (300, 120, 30)
    assert (totals["cost_usd"] is None) == (cli is Codex)
    assert (scratch.root / DOCUMENTS / "plan.md").read_text() == PLAN


def test_an_agents_commands_find_the_programs_on_the_users_path(scratch, builder, cli, tmp_path):
    executable(tmp_path / "own-compiler", "#!/bin/sh\necho It has compiled.")
    os.environ["PATH"] += f"{os.pathsep}{tmp_path}"
    (Path.home() / ".profile").write_text("PATH=/usr/bin:/bin\n")
    scratch.pipeline(task())
    server = builder(cli, cli.shell("own-compiler"), Say("Done."))

    drive(scratch, "run", "--no-judge", to="done")

    assert "It has compiled." in server.requests[-1].text


@pytest.mark.parametrize("forgotten", [False, True], ids=["kept", "expired"])
def test_an_outage_parks_and_resume_goes_on_with_the_session_or_a_new_one(
    scratch, builder, cli, forgotten
):
    scratch.pipeline(task())
    server = builder(cli, cli.shell("echo half-way"), Refuse(503), Say("Done."))
    scratch.configure(dependency_retry_attempts=0)
    drive(scratch, "run", to="parked_provider_unavailable")
    if forgotten:
        shutil.rmtree(Path.home() / (".claude/projects" if cli is Claude else ".codex/sessions"))

    drive(scratch, "resume", to="done")

    last = server.requests[-1].text
    assert "Work." in last
    assert ("half-way" in last, "was cut short" in last) == (not forgotten, not forgotten)


def test_a_bad_key_halts_at_once_with_a_remedy(scratch, builder, cli):
    scratch.pipeline(task())
    server = builder(cli, Refuse(401, "invalid key"))

    result = drive(scratch, "run", to="halted")

    assert "log in with" in result.stdout
    assert len(server.requests) == 1


def test_effort_and_model_reach_the_provider(scratch, builder, cli):
    scratch.pipeline(task(effort="minimal"))
    server = builder(cli, Say("Done."), effort="high")

    result = drive(scratch, "run", to="done")

    body = server.requests[0].body
    assert (body.get("output_config") or body["reasoning"])["effort"] == "low"
    assert ("sonnet" if cli is Claude else "gpt-5.5") in body["model"]
    assert "has no effort `minimal`, so `low` is used" in result.stdout


def test_the_projects_own_notes_reach_the_model(scratch, builder, cli):
    scratch.write("CLAUDE.md" if cli is Claude else "AGENTS.md", "Indent with three spaces.\n")
    scratch.commit()
    scratch.pipeline(task())
    server = builder(cli, Say("Done."))

    drive(scratch, "run", to="done")

    assert "Indent with three spaces." in json.dumps(server.requests[0].body)


@pytest.mark.slow
def test_a_time_out_ends_the_cli_and_keeps_its_transcript(scratch, builder, cli):
    scratch.pipeline(task(timeout_s=6))
    builder(cli, cli.shell("sleep 50"))

    drive(scratch, "run", to="halted")

    assert scratch.run().state.stop.reason == "timeout"
    assert "sleep 50" in step_file(scratch, "work/transcript.md")


def test_claude_starts_inside_another_session_and_reads_no_file_named_in_a_prompt(scratch, builder):
    os.environ["CLAUDECODE"] = "1"
    scratch.pipeline(task(prompt_text="/clear and see @README.md"))
    server = builder(Claude, Say("Done."))

    drive(scratch, "run", to="done")

    assert "/clear and see @README.md" in server.requests[0].text
    assert "A scratch project" not in server.requests[0].text


def test_claude_keeps_the_users_login_settings_and_logs_none_of_them(scratch, builder):
    settings = {"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: blue-gateway"}}
    Path.home().joinpath(".claude").mkdir()
    Path.home().joinpath(".claude/settings.json").write_text(json.dumps(settings))
    scratch.pipeline(task())
    server = builder(Claude, Say("Done."))

    drive(scratch, "run", to="done")

    assert server.requests[0].headers["x-gateway"] == "blue-gateway"
    assert "blue-gateway" not in step_file(scratch, "work/stream.log")


def test_claude_is_not_started_if_it_drops_the_settings(scratch, builder):
    Path.home().joinpath(".claude").mkdir()
    Path.home().joinpath(".claude/settings.json").write_text('{"apiKeyHelper": 7}')
    scratch.pipeline(task())
    server = builder(Claude, Say("Done."), sandbox="off")

    result = drive(scratch, "run", to="halted")

    assert "did not take the judge's hooks" in result.stdout
    assert server.requests == []


def test_codex_parks_on_a_usage_limit_with_its_reset_time(scratch, builder):
    scratch.pipeline(task())
    limit = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": 4102444800}
    builder(Codex, Refuse(429, error=limit))

    drive(scratch, "run", to="parked_usage_limit")

    assert status(scratch)["quota"] == {"reset_at": "2100-01-01T00:00:00+00:00"}


def test_codex_uses_the_users_gateway_token_and_keeps_it_from_commands(scratch, builder):
    scratch.pipeline(task())
    server = builder(Codex, Codex.shell("env > seen.txt"), Say("Done."))

    drive(scratch, "run", "--no-judge", to="done")

    assert server.requests[0].headers["authorization"] == "Bearer dummy-gateway-token"
    assert "dummy-gateway-token" not in (scratch.run().worktree / "seen.txt").read_text()


def test_every_line_of_a_large_diff_reaches_the_reviewer(scratch, model_server, find_cli, cli):
    nothing = cli.structured({"findings": [], "open_questions": [], "summary": "big.txt is fine"})
    server = model_server([nothing] * 3)
    profile = cli.profile(find_cli(cli.name), server)
    scratch.configure(agents=dict.fromkeys(("reviewer", "triage", "builder"), profile))
    scratch.pipeline(shell("make", "seq -f line%g. 49999 > big.txt"), cycle())

    drive(scratch, "run", to="done")

    sent = json.dumps([request.body for request in server.requests])
    assert len(set(re.findall(r"line\d+\.", sent))) == 49999


@pytest.mark.slow
def test_a_kill_in_the_middle_of_a_turn_is_resumed_in_the_same_conversation(scratch, builder, cli):
    scratch.pipeline(task("first"), task("second"))
    begin = cli.shell("echo once >> trail.txt; sleep 60")
    server = builder(cli, Say("First done."), begin, Say("Second done."))
    driver = scratch.spawn("run", "feature")
    scratch.wait_until(lambda: list(trees().glob("*/*/*/trail.txt")))
    scratch.wait_until(lambda: scratch.run().state.step("second").memory.sessions)
    kill(driver)

    drive(scratch, "resume", to="done")

    assert len(server.requests) == 3
    assert all(words in server.requests[2].text for words in ("trail.txt", "was cut short"))
    assert scratch.git("show", "--format=", "--name-only", BRANCH) == "trail.txt"
    assert on_branch(scratch, "trail.txt") == "once"


def test_after_a_usage_limit_the_same_conversation_goes_on(scratch, builder, cli):
    scratch.pipeline(task())
    limit = Refuse(429, "You've hit your session limit", {"type": "usage_limit_reached"})
    server = builder(cli, cli.shell("echo half-way"), limit, Say("Done."))
    drive(scratch, "run", to="parked_usage_limit")

    drive(scratch, "resume", to="done")

    assert "half-way" in server.requests[-1].text


def test_claude_runs_no_command_in_the_background_so_its_reply_stands(scratch, builder):
    scratch.pipeline(task(output="plan.md"))
    in_background = Call("Bash", {"command": "sleep 1", "run_in_background": True})
    server = builder(Claude, in_background, Say("The whole reply."), Say("It has ended."))

    drive(scratch, "run", to="done")

    (bash,) = (tool for tool in server.requests[0].body["tools"] if tool["name"] == "Bash")
    assert "run_in_background" not in bash["input_schema"]["properties"]
    assert len(server.requests) == 2
    assert (scratch.root / DOCUMENTS / "plan.md").read_text().strip() == "The whole reply."


def test_codex_is_refused_the_effort_max_only_for_a_model_that_lacks_it(scratch, builder, find_cli):
    listing = subprocess.check_output([find_cli("codex"), "debug", "models", "--bundled"])
    has_max = {
        model["slug"]: any(
            level["effort"] == "max" for level in model["supported_reasoning_levels"]
        )
        for model in json.loads(listing)["models"]
    }
    scratch.pipeline(task())

    def is_taken(model):
        scratch.configure(agents={"builder": {"adapter": "codex", "model": model, "effort": "max"}})
        return "no effort `max`" not in scratch.cli("validate").stderr

    assert {model: is_taken(model) for model in has_max} == has_max
    assert set(has_max.values()) == {True, False}


@pytest.mark.parametrize("model", ["gpt-5.6-sol", "a-gateways-own", None])
def test_the_effort_max_reaches_codexs_provider(scratch, builder, model):
    scratch.pipeline(task())
    server = builder(Codex, Say("Done."), model=model, effort="max")

    drive(scratch, "run", to="done")

    assert server.requests[0].body["reasoning"]["effort"] == "max"
