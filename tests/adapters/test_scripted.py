import pytest

from helpers import assert_refused, audit, bash, drive, script, step_file, task, write


def test_tool_calls_pass_the_judge_and_really_run(scratch):
    edit = {"file_path": "src/a.txt", "old_string": "old", "new_string": "new"}
    tools = [
        write("src/a.txt", "old\n"),
        {"tool": "Edit", "input": edit},
        bash("cp src/a.txt b.txt"),
        {"tool": "Read", "input": {"file_path": "missing.txt"}},
        bash("touch pushed && git push --force"),
    ]
    script(scratch, {"tools": tools})
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    assert (scratch.run().worktree / "b.txt").read_text() == "new\n"
    assert not (scratch.run().worktree / "pushed").exists()
    assert [row["decision"] for row in audit(scratch)] == ["allow"] * 4 + ["deny"]
    assert "No such file" in step_file(scratch, "work/transcript.md")


def test_a_request_that_no_turn_matches_halts(scratch):
    script(scratch, {"step": "other"})
    scratch.pipeline(task())

    assert "has no turn for the call task-1 of work" in drive(scratch, "run", to="halted").stdout


@pytest.mark.parametrize(
    ("turn", "complaint"),
    [
        ({"replay": "x"}, "did you mean 'reply'?"),
        ({"tools": [{"tool": "Bash", "input": {}}]}, "command"),
    ],
)
def test_a_mistake_in_the_script_is_found_before_the_run(scratch, turn, complaint):
    script(scratch, turn)
    scratch.pipeline(task())

    assert_refused(scratch.cli("run", "feature"), "script.yaml:", complaint)
