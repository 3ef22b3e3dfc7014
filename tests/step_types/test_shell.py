import pytest

from helpers import assert_refused, drive, script, shell, step_file, task, write


def test_a_failures_output_reaches_the_step_that_it_routes_to(scratch):
    script(scratch, {"prompt": "expected 3, got 2", "tools": [write("fixed")]}, {})
    failing = "test -e fixed || { echo expected $((1 + 2)), got 2 >&2; exit 1; }"
    scratch.pipeline(
        task(), shell("tests", failing, on_fail={"route_to": "work", "max_retries": 1})
    )

    result = drive(scratch, "run", to="done")

    assert "expected 3" not in step_file(scratch, "work/prompt-1.md")
    assert "The step `tests` failed" in step_file(scratch, "work/prompt.md")
    assert "back to work" in result.stdout


def test_the_config_is_read_again_by_each_verb(scratch):
    scratch.configure(test_command="false")
    scratch.pipeline(shell("tests", "{{ config.test_command }}"))
    drive(scratch, "run", to="failed")

    scratch.configure(test_command="true && test $GAUNTLET_STEP_ID = tests")

    drive(scratch, "resume", to="done")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("echo {{item.id}}", "only {{config.KEY}} is filled"),
        ("{{config.test_cmd}}", "did you mean 'test_command'?"),
        ("{{config.agents}}", "agents holds no text"),
        (" ", "is no command"),
    ],
)
def test_a_command_that_cannot_be_filled_in_is_refused_at_the_start(scratch, command, complaint):
    scratch.pipeline(shell("a", command))

    assert_refused(scratch.cli("run", "feature"), complaint)
