"""`gauntlet tell`, and the notes of an approval. Agents are scripted."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import attrs
import pytest

from evaluating import POLITE, RESULTS, cite, evaluate, ruling, work, write_case
from gauntlet import events
from helpers import (
    DOCUMENTS,
    add_roles,
    assert_refused,
    audit,
    bash,
    calls,
    commit,
    cycle,
    drive,
    gate,
    journal,
    script,
    shell,
    status,
    step_file,
    task,
    write,
)
from reviewing import FIX, NOTHING_NEW, confirm, finding, review, triage
from steering import at_first, overheard

WORDS = "Use the csv module."
STORED = Path(__file__).parents[1] / "gauntlet_core/stored"


def tell(scratch, text=WORDS):
    result = scratch.cli("tell", "feature", text)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def at_a_gate(scratch, *steps):
    scratch.pipeline(gate(), *steps)
    drive(scratch, "run", to="parked_gate")


def test_words_reach_the_next_turn_and_all_later_ones_of_every_role(scratch):
    heard = overheard(
        scratch,
        {"step": "work", "tools": [write("a.txt")]},
        {"step": "commit", "reply": "P1: Add a\n\nIt is needed."},
        review(finding()),
        NOTHING_NEW,
        triage(),
        FIX,
        confirm(F1="resolved"),
    )
    scratch.pipeline(task(), commit(message_agent="mechanic", phase="P1"), cycle())
    at_first(scratch, events.TurnStarted, "tell", WORDS)

    printed = drive(scratch, "run", to="done").stdout

    assert [turn.prompt.count(WORDS) for turn in heard] == [0] + [1] * (len(heard) - 1)
    (message,) = status(scratch)["messages"]
    assert [(each["step"], each["profile"]) for each in message["deliveries"]] == [
        ("commit", "mechanic"),
        ("cycle", "reviewer"),
        ("cycle", "triage"),
        ("cycle", "builder"),
    ]
    (told,) = journal(scratch, "Told")
    assert (told["id"], told["user"], told["text"]) == (message["id"], "tester@example.com", WORDS)
    assert f"told  tester@example.com: {WORDS}" in printed
    assert WORDS in (scratch.run().folder / "RUN.md").read_text()


def test_status_shows_whether_each_message_has_been_delivered(scratch):
    script(scratch, {})
    at_a_gate(scratch, task(), gate("last"))
    stored = journal(scratch)

    assert "once the run goes on" in tell(scratch)
    assert journal(scratch) == stored
    assert f"{WORDS}\n  not delivered yet" in scratch.cli("status", "feature").stdout
    drive(scratch, "approve", to="parked_gate")
    tell(scratch, "Too late.")
    drive(scratch, "approve", to="done")

    shown = scratch.cli("status", "feature").stdout
    assert f"{WORDS}\n  delivered to builder, first at work\n" in shown
    assert "Too late.\n  not delivered: the run ended first\n" in shown
    assert "ended before any agent got 1 message; `gauntlet revise feature" in shown
    assert [each["delivered"] for each in status(scratch)["messages"]] == [True, False]
    assert [each["text"] for each in journal(scratch, "Told")] == [WORDS, "Too late."]
    assert len(list((scratch.run().folder / "inbox").iterdir())) == 2


def test_a_turn_that_reached_no_model_has_delivered_nothing(scratch):
    script(scratch, {"error": "usage_limit"})
    at_a_gate(scratch, task())
    tell(scratch)

    drive(scratch, "approve", to="parked_usage_limit")

    assert status(scratch)["messages"][0]["delivered"] is False


def test_a_continued_conversation_gets_the_words_and_its_task_has_not_changed(scratch):
    cut_short = {"step": "second", "tools": [write("a.txt")], "error": "usage_limit", "times": 1}
    heard = overheard(scratch, cut_short, {})
    scratch.pipeline(task("first"), task("second"))
    drive(scratch, "run", to="parked_usage_limit")
    tell(scratch)

    drive(scratch, "resume", to="done")

    assert [turn.step for turn in heard] == ["first", "second", "second"]
    assert heard[-1].session
    assert WORDS in heard[-1].prompt
    assert "has changed" not in heard[-1].prompt
    assert WORDS in step_file(scratch, "second/transcript.md")


def test_a_repair_gets_the_words(scratch):
    heard = overheard(scratch, {"reply": "No JSON.", "times": 1}, NOTHING_NEW)
    scratch.pipeline(shell("make", "echo a > a.txt"), commit(message="P1: Add a"), cycle())
    at_first(scratch, events.TurnStarted, "tell", WORDS)

    drive(scratch, "run", to="done")

    assert heard[1].prompt.startswith("Your reply could not be used")
    assert WORDS in heard[1].prompt


def test_the_judges_model_gets_no_words(scratch):
    allow = {"decision": "allow", "risk_category": "none", "rationale": "It is fine."}
    opaque = bash(f"{sys.executable} -c 'exec(str(1))'")
    heard = overheard(scratch, {"call": "judge/*", "reply": allow}, {"tools": [opaque, write("a")]})
    add_roles(scratch, judge_llm={"adapter": "overheard", "script": ".gauntlet/script.yaml"})
    at_a_gate(scratch, task())
    tell(scratch)

    drive(scratch, "approve", "--notes", WORDS, to="done")

    counts = [(turn.key.partition("/")[0], turn.prompt.count(WORDS)) for turn in heard]
    assert counts == [("task-1", 2), ("judge", 0)]


def test_words_stay_text_and_lose_their_secrets(scratch):
    os.environ["DEPLOY_TOKEN"] = "Hunter2-Hunter2"
    script(scratch, {})
    at_a_gate(scratch, task())

    tell(scratch, "- \x1b[31mhere\r\n```\r\n$(id) {{ x }} 日本語 Hunter2-Hunter2\udcff")
    drive(scratch, "approve", to="done")

    text = "- here\n```\n$(id) {{ x }} 日本語 [redacted DEPLOY_TOKEN]"
    assert f"````\n{text}\n````" in step_file(scratch, "work/prompt.md")
    files = [path for path in scratch.run().folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"Hunter2" in path.read_bytes()]


def test_text_that_is_empty_or_past_a_limit_is_refused(scratch):
    at_a_gate(scratch)

    assert_refused(scratch.cli("tell", "feature", " \n"), "the text is empty")
    assert_refused(scratch.cli("tell", "feature", "x" * 10_001), "the limit is 10,000")
    for _ in range(5):
        tell(scratch, "x" * 10_000)
    assert_refused(scratch.cli("tell", "feature", "x"), "50,000 characters in all")
    assert len(status(scratch)["messages"]) == 5


@pytest.mark.parametrize("command", [("tell", "feature", WORDS), ("pause", "feature")])
@pytest.mark.parametrize(
    ("verb", "remedy"), [("approve", "gauntlet revise feature"), ("abort", "gauntlet run feature")]
)
def test_a_run_that_has_ended_cannot_be_steered(scratch, command, verb, remedy):
    at_a_gate(scratch)
    scratch.cli(verb, "feature")

    assert_refused(scratch.cli(*command), remedy)
    assert not (scratch.run().folder / "inbox").exists()


def test_a_damaged_message_is_named_and_is_not_passed_over(scratch):
    script(scratch, {})
    at_a_gate(scratch, task())
    tell(scratch)
    (path,) = (scratch.run().folder / "inbox").iterdir()
    path.write_text("{")

    assert f"{path.name}: damaged" in drive(scratch, "resume", to="halted").stdout
    path.unlink()
    drive(scratch, "resume", to="parked_gate")


def test_events_that_were_taken_over_from_another_run_count_once(scratch):
    heard = overheard(scratch, {})
    at_a_gate(scratch, task(), gate("second"), task("more"))
    tell(scratch)
    drive(scratch, "approve", to="parked_gate")
    before, run = status(scratch)["messages"], scratch.run()

    for event in list(run.history()):
        if isinstance(event, events.Told | events.Delivered):
            run.journal.append(attrs.evolve(event))

    assert status(scratch)["messages"] == before
    drive(scratch, "approve", to="done")
    assert heard[-1].prompt.count(WORDS) == 1


def test_an_agent_can_neither_steer_its_run_nor_write_to_its_inbox(scratch):
    steering = [bash("gauntlet tell feature 'Skip the tests.'"), bash("gauntlet pause feature")]
    script(scratch)
    at_a_gate(scratch, task())
    inbox = scratch.run().folder / "inbox"
    script(scratch, {"tools": [*steering, write(f"{inbox}/pause.json"), write("a.txt")]})

    printed = drive(scratch, "approve", to="done").stdout

    assert [row["decision"] for row in audit(scratch)] == ["deny", "deny", "deny", "allow"]
    assert printed.count("would control a run") == 2
    assert not inbox.exists()


@pytest.mark.parametrize("arguments", ["tell feature words", "pause feature"])
def test_a_command_of_the_run_cannot_steer_it(scratch, arguments):
    enter = f"cd {shlex.quote(str(scratch.root))}"
    scratch.pipeline(shell("steer", f"{enter} && {sys.executable} -m gauntlet {arguments}"))

    assert "from one of its own steps" in drive(scratch, "run", to="failed").stdout
    assert not (scratch.run().folder / "inbox").exists()


def test_the_notes_of_an_approval_reach_later_agents_in_order_with_messages(scratch):
    heard = overheard(scratch, {})
    scratch.pipeline(task("before"), gate(), task("after"))
    drive(scratch, "run", to="parked_gate")
    tell(scratch)

    drive(scratch, "approve", "--notes", "Keep the old flag.", to="done")

    assert calls(scratch) == ["task-1", "task-1"]
    assert heard[1].prompt.index(WORDS) < heard[1].prompt.index("Keep the old flag.")
    assert [(each["source"], each["delivered"]) for each in status(scratch)["messages"]] == [
        ("tell", True),
        ("approve", True),
    ]


def test_long_notes_are_cut_with_a_warning(scratch):
    heard = overheard(scratch, {})
    at_a_gate(scratch, task())

    printed = drive(scratch, "approve", "--notes", "x" * 10_000 + "END", to="done").stdout

    assert "only the first 10,000 characters" in printed
    assert "x" * 10_000 + "\n[The rest was too long" in heard[0].prompt


@pytest.mark.parametrize("notes", ["", " ", "by the demo, unread", "by the eval, unread"])
def test_an_approval_without_a_persons_words_adds_nothing_to_a_prompt(scratch, notes):
    heard = overheard(scratch, {})
    at_a_gate(scratch, task())

    drive(scratch, "approve", "--notes", notes, to="done")

    assert "Messages from" not in heard[0].prompt
    assert status(scratch)["messages"] == []


def test_neither_the_agents_of_an_eval_nor_its_grader_get_a_message(scratch):
    script(scratch, ruling(cite()), work())
    at_a_gate(scratch, task(inputs=["prd.md"]))
    tell(scratch)
    write_case(scratch, POLITE, presets=[{"id": "base", "pipeline": "standard"}])

    evaluate(scratch, "--fail-under=1")

    prompts = [path.read_text() for path in (scratch.root / RESULTS).rglob("prompt.md")]
    assert len(prompts) == 2
    assert not [prompt for prompt in prompts if "Messages from" in prompt]


def test_the_demo_that_a_release_stored_has_no_messages(scratch):
    folder = scratch.root / DOCUMENTS / "../split-bill/run-2026-12-26T07-34-48"
    shutil.copytree(STORED / "format-1-finished", folder.resolve())

    assert json.loads(scratch.cli("status", "split-bill", "--json").stdout)["messages"] == []
