import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from helpers import (
    DOCUMENTS,
    assert_refused,
    bash,
    commit,
    drive,
    gate,
    script,
    shell,
    status,
    task,
    write,
)

STATUS_FIELDS = """
    schema_version slug run_id run_status state current_step current_step_elapsed_s
    current_step_timeout_remaining_s run_elapsed_s totals agent_usage warnings quota
    scheduled_resume worktree driver parked failure reconciliation current_step_freshness
    suspension gate projection steps next_actions
"""
WAIT_FOR_GO = 'until test -e "$HOME/go"; do sleep 0.05; done'


def test_status_json_at_a_gate(scratch):
    script(scratch, {"tools": [write("a.txt")], "usage": {"input_tokens": 7, "cost_usd": 0.5}})
    scratch.pipeline(task(), gate(), shell("later"))
    drive(scratch, "run", to="parked_gate")

    report = status(scratch)

    assert report.keys() >= set(STATUS_FIELDS.split())
    assert (report["run_status"], report["current_step"], report["failure"]) == (
        "parked",
        "gate",
        None,
    )
    assert report["parked"] == {"step_id": "gate", "type": "human_gate", "reason": "gate"}
    usage = {"input_tokens": 7, "output_tokens": 0, "cached_input_tokens": 0, "cost_usd": 0.5}
    assert (report["totals"], report["agent_usage"]) == (usage, {"builder": usage})
    assert [(s["status"], s["parked_reason"], s["halt_reason"]) for s in report["steps"]] == [
        ("done", None, None),
        ("parked", "gate", None),
        ("pending", None, None),
    ]
    approve, reject, *_ = report["next_actions"]
    assert (approve["argv"], approve["executable"]) == (["gauntlet", "approve", "feature"], True)
    assert (reject["required_inputs"], reject["executable"]) == (["notes"], False)
    manifest = json.loads((scratch.run().folder / "manifest.json").read_text())
    assert manifest["status"] == "parked"
    for record, step in zip(manifest["steps"], report["steps"], strict=True):
        assert record.items() >= (step | {"human_responses": [], "attempts": 0}).items()
    assert manifest["steps"][0]["usage"] == report["totals"]
    assert manifest["steps"][0]["started"] < manifest["steps"][0]["ended"]


def test_a_failed_shell_step_is_explained_by_status_and_logs(scratch):
    scratch.pipeline(shell("tests", "seq 300; exit 4"))
    drive(scratch, "run", to="failed")

    failure = status(scratch)["failure"]
    lines = scratch.cli("logs", "feature").stdout.splitlines()

    assert Path(failure["evidence_path"]).read_text().endswith("300\n")
    assert "exited 4" in scratch.cli("status", "feature").stdout
    assert lines[1:] == [str(number) for number in range(101, 301)]


def test_logs_finds_a_step_by_any_of_its_names(scratch):
    scratch.pipeline(
        shell("each", "echo is $GAUNTLET_ITEM", foreach="vars.all"),
        gate(),
        vars={"all": ["a", "b"]},
    )
    drive(scratch, "run", to="parked_gate")

    def last_line(*flags):
        return scratch.cli("logs", "feature", *flags).stdout.splitlines()[-1]

    assert [last_line("--step", name) for name in ("each.0", "each[0]", "each")] == [
        "is a",
        "is a",
        "is b",
    ]
    assert last_line() == "is b"
    assert_refused(scratch.cli("logs", "feature", "--step", "../.."), "has no step")


def test_logs_follow_streams_across_steps_and_ends_with_the_drive(scratch):
    scratch.pipeline(shell("one", f"seq 1 1; {WAIT_FOR_GO}; seq 2 2"), shell("two", "seq 3 3"))
    driver = scratch.spawn("run", "feature")
    while "start  one" not in driver.stdout.readline():
        assert driver.poll() is None
    follower = scratch.spawn("logs", "feature", "--follow")
    while follower.stdout.readline() != "1\n":
        assert follower.poll() is None
    assert status(scratch)["current_step_freshness"]["last_event_age_s"] >= 0

    (Path.home() / "go").touch()

    assert [line for line in follower.stdout.read().splitlines() if line.isdigit()] == ["2", "3"]
    assert follower.wait() == 0


def test_a_terminal_shows_the_step_the_agent_its_call_the_time_and_the_spend(scratch):
    first = {"step": "first", "usage": {"input_tokens": 1000, "cost_usd": 1.25}}
    script(scratch, first, {"tools": [bash(WAIT_FOR_GO)]})
    scratch.pipeline(task("first"), task("second"))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "gauntlet", "run", "feature", "--no-judge"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    live = re.compile(
        r"second · builder \(scripted\) · [\d.]+s · \$1\.25, 1,000 tokens.*Bash until", re.DOTALL
    )

    with subprocess.Popen(command, cwd=scratch.root, env=env, stdout=terminal) as driver:
        os.close(terminal)
        seen = b""
        while not live.search(seen.decode(errors="ignore")) and len(seen) < 50_000:
            seen += os.read(screen, 4096)
        (Path.home() / "go").touch()
        while b"run status" not in seen:
            seen += os.read(screen, 4096)
    os.close(screen)

    assert live.search(seen.decode())
    assert driver.returncode == 0


def test_a_closed_pipe_does_not_stop_the_run(scratch):
    scratch.pipeline(shell("one", WAIT_FOR_GO), shell("two"))
    os.environ.pop("PYTHONUNBUFFERED", None)
    driver = scratch.spawn("run", "feature")
    driver.stdout.readline()

    driver.stdout.close()
    (Path.home() / "go").touch()

    assert (driver.wait(), scratch.run().situation) == (0, "done")


def test_verbs_work_from_a_subfolder_and_from_the_runs_worktree(scratch):
    scratch.pipeline(gate())
    deep = scratch.write("src/deep/file.txt", "").parent

    assert scratch.cli("run", "feature", cwd=deep).exit_code == 0
    assert "parked_gate" in scratch.cli("status", "feature", cwd=scratch.run().worktree).stdout
    assert "run status: done" in scratch.cli("approve", "feature", cwd=deep).stdout


@pytest.mark.parametrize(
    "verb", ["status", "logs", "approve", "resume", "abort", "finish", "clean"]
)
def test_an_unknown_slug_gets_one_line(scratch, verb):
    assert_refused(scratch.cli(verb, "nothing"), "'nothing' has no run")
    assert not (scratch.root / ".gauntlet/runs/nothing").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["resume", "feature", "--response", "x", "--accept-artifacts"],
        ["run", "feature", "--pipeline", "a", "--pipeline-file", "b"],
        ["reject", "feature"],
    ],
)
def test_bad_usage_exits_2(scratch, command):
    assert scratch.cli(*command).exit_code == 2


def test_an_agents_words_stay_text_in_the_reports_and_scripted_agents_are_labelled(scratch):
    words = "<img src=x> [a](http://b) ![c](d) | **e** @team `ok` ``<b>`"
    script(scratch, {"tools": [write("a.txt")], "reply": words})
    scratch.pipeline(task(), commit())

    result = drive(scratch, "run", to="done")

    reports = [scratch.root / DOCUMENTS / "PR.md", scratch.run().folder / "RUN.md"]
    for report in reports:
        html = MarkdownIt("commonmark").enable("table").render(report.read_text())
        html = html.replace(":\u200b//", "://")
        assert "&lt;img src=x&gt; [a](http://b) ![c](d) | **e** @\u200bteam <code>ok</code>" in html
        assert "<b>" not in html
    shown = [result.stdout, scratch.cli("status", "feature").stdout, *map(Path.read_text, reports)]
    assert all("Scripted agents" in text for text in shown)
    assert "(scripted)" in scratch.cli("logs", "feature", "--step", "work").stdout


def test_version(scratch):
    assert re.fullmatch(r"gauntlet \d+\.\d+\.\d+\n", scratch.cli("version").stdout)


def test_status_without_a_slug_lists_every_run_even_beside_a_damaged_one(scratch):
    assert scratch.cli("status").stdout == "There are no runs yet.\n"
    scratch.pipeline(gate())
    for slug in ("broken", "feature"):
        scratch.write(f".gauntlet/runs/{slug}/prd.md", "Do it.\n")
        scratch.cli("run", slug)
    (scratch.run("broken").folder / "journal.jsonl").write_text("nonsense\n")

    broken, parked = scratch.cli("status").stdout.splitlines()

    assert "the journal is damaged" in broken
    assert parked.split()[:3] == ["feature", "parked_gate", "gate:"]
    listing = json.loads(scratch.cli("status", "--json").stdout)
    assert [row["state"] for row in listing] == ["unknown", "parked_gate"]


def test_git_ignores_the_pull_request_draft(scratch):
    scratch.pipeline(shell("work"))

    drive(scratch, "run", to="done")

    assert (scratch.root / DOCUMENTS / "PR.md").exists()
    assert "PR.md" not in scratch.git("status", "--porcelain", "--untracked-files=all")


def test_logs_show_a_progress_line_as_it_was_last_drawn(scratch):
    scratch.pipeline(shell("a", r"printf '1%%\r50%%\r100%%\r\n'"))
    drive(scratch, "run", to="done")

    assert "100%" in scratch.cli("logs", "feature").stdout.splitlines()
