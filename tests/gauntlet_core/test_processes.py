import os

import gauntlet
from crashing import is_running
from helpers import drive, shell, step_file


def pid_in(scratch, name):
    return int((scratch.run().worktree / name).read_text())


def test_a_time_out_ends_the_whole_tree_and_keeps_the_output(scratch):
    escaping = "python3 -c 'import os, time; os.setsid(); time.sleep(60)'"
    command = f"echo begun; sleep 60 & echo $! > child; {escaping} & echo $! > escaped; wait"
    scratch.pipeline(shell("slow", command, timeout_s=1))

    result = drive(scratch, "run", to="halted")

    assert not is_running(pid_in(scratch, "child"))
    assert not is_running(pid_in(scratch, "escaped"))
    assert "\nbegun\n" in step_file(scratch, "slow/output.txt")
    assert "was ended after 1 s" in result.stdout


def test_a_background_process_does_not_hold_up_its_step(scratch):
    scratch.pipeline(shell("leaky", "sleep 600 & echo $! > child"))

    drive(scratch, "run", to="done")

    scratch.wait_until(lambda: not is_running(pid_in(scratch, "child")))


def test_output_that_is_no_text_does_no_harm(scratch):
    scratch.pipeline(shell("noisy", r"printf '\377\000\033[2J\033]0;title\007shown'; exit 3"))

    result = drive(scratch, "run", to="failed")

    for text in (result.stdout, scratch.cli("logs", "feature").stdout):
        assert "shown" in text
        assert not set(text) & {"\x1b", "\x00", "\x07"}


def test_a_command_that_reads_input_gets_none(scratch):
    scratch.pipeline(shell("reader", "test -z $(cat)"))

    drive(scratch, "run", to="done")


def test_secrets_reach_no_file_of_the_run(scratch):
    os.environ |= {"MY_API_KEY": "hunter2-hunter2", "PLAIN": "quite-private"}
    scratch.configure(
        redaction={
            "extra_env_vars": ["PLAIN"],
            "extra_patterns": [{"name": "id", "regex": r"ID-\d+"}],
        }
    )
    scratch.pipeline(
        shell("leak", "echo $MY_API_KEY $PLAIN ID-$((6 * 7)) ghp_$(seq -s '' 30); false")
    )

    result = drive(scratch, "run", to="failed")

    stored = [path.read_text() for path in scratch.run().folder.rglob("*") if path.is_file()]
    for secret in ("hunter2-hunter2", "quite-private", "ID-42", "ghp_123456"):
        assert not any(secret in text for text in (result.stdout, *stored))
    assert "[redacted MY_API_KEY]" in step_file(scratch, "leak/output.txt")


def test_a_token_is_known_after_a_colour_code_or_an_escaped_line_break_but_not_inside_a_word(
    scratch,
):
    redacted, tail = gauntlet.Project(scratch.root).redacted, "abc123" * 5

    assert redacted(rf'"one\nsk-{tail}"') == r'"one\n[redacted token]"'
    assert redacted(f"\x1b[0mghp_{tail}") == "\x1b[0m[redacted token]"
    assert redacted(f"task-{tail}") == f"task-{tail}"
