import json
from pathlib import Path

import attrs
import pytest

import gauntlet
from gauntlet_shell.step import Shell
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


def scoped(scratch, change):
    tests = "{{config.test_command}}"
    note = 'echo {} $GAUNTLET_TEST_MODE "$GAUNTLET_TEST_CONTEXT" >> "$HOME/ran"'.format
    scratch.configure(test_command=note("all"), phase_test_command=note("some"))
    scratch.pipeline(
        shell("change", change),
        shell("narrow", tests, test_scope="phase"),
        shell("whole", tests, test_scope="full"),
    )


def test_a_phase_runs_its_own_tests_and_is_told_what_changed(scratch):
    scoped(scratch, "echo x > 'né w.txt'")

    drive(scratch, "run", to="done")

    narrow, whole = (
        line.split(maxsplit=2) for line in (Path.home() / "ran").read_text().splitlines()
    )
    assert (narrow[:2], whole) == (["some", "phase"], ["all", "full"])
    assert json.loads(narrow[2])["changed_paths"] == ["né w.txt"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("true", "nothing has changed"),
        ("rm README.md", "files were deleted"),
        ("touch $(seq -f a-long-name-for-a-file-%g 999)", "too much has changed"),
    ],
)
def test_in_any_doubt_all_the_tests_run(scratch, change, reason):
    scoped(scratch, change)

    drive(scratch, "run", to="done")

    selection = json.loads(step_file(scratch, "narrow/test-selection.json"))
    assert (selection["mode"], selection["reason"]) == ("full", reason)
    assert "some" not in (Path.home() / "ran").read_text()


def test_narrow_tests_need_a_full_run_later(scratch):
    scoped(scratch, "true")
    scratch.pipeline(shell("narrow", "{{config.test_command}}", test_scope="phase"))

    assert_refused(scratch.cli("validate"), "add a later step with `test_scope: full`")


def test_output_keeps_the_order_of_its_two_streams(scratch):
    scratch.pipeline(shell("a", "for n in $(seq 99); do echo $n; echo $n >&2; done"))

    drive(scratch, "run", to="done")

    _, *lines = step_file(scratch, "a/output.txt").splitlines()
    assert lines == [str(n) for n in range(1, 100) for _ in range(2)]


def test_a_failure_shows_gos_events_as_plain_text(scratch):
    event = {"Action": "output", "Package": "p", "Test": "TestA", "Output": "got 2\n"}
    scratch.configure(test_command=f"printf '%s' '{json.dumps(event)}'; false")
    scratch.pipeline(shell("tests", "{{config.test_command}}"))

    drive(scratch, "run", to="failed")

    assert scratch.run().state.stop.details == ["got 2"]


def test_a_retest_runs_all_the_tests_in_the_tree_that_it_is_given(scratch):
    tests = Shell(id="t", type="shell", run="{{config.test_command}}", test_scope="phase")

    @attrs.frozen(kw_only=True)
    class Trial(gauntlet.Step):
        def execute(self, ctx):
            with ctx.copy("merge") as copy:
                assert Shell(id="lint", type="shell", run="false").retest(ctx, copy) is None
                assert tests.retest(ctx, copy).note.endswith("passed")
                (copy.tree / "README.md").unlink()
                return tests.retest(ctx, copy)

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"trial": Trial}

    scratch.plugins["trial"] = Plugin()
    scratch.configure(test_command="test -e README.md", phase_test_command="true")
    scratch.pipeline({"id": "trial", "type": "trial"})

    drive(scratch, "run", to="failed")

    assert scratch.run().state.stop.message == "`test -e README.md` exited 1"
