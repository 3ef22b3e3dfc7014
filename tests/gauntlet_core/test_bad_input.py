"""Mistakes of users and of plugin authors get a clear message, and change nothing."""

import json
import zlib
from types import SimpleNamespace

import attrs
import pytest

import gauntlet
from helpers import (
    BRANCH,
    DOCUMENTS,
    assert_refused,
    drive,
    gate,
    journal,
    only_on_path,
    script,
    shell,
)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("run", "feature", "--run-id", "a.b"), "cannot be a run id"),
        (("run", "feature", "--run-id", "first"), "choose another run id"),
        (("run", "my feature"), "cannot be a slug"),
        (("status", "featur"), "did you mean 'feature'?"),
    ],
)
def test_a_bad_name_is_refused(scratch, arguments, complaint):
    scratch.pipeline(shell("a"))
    drive(scratch, "run", "--run-id", "first", to="done")
    scratch.cli("clean", "feature", "--force")

    assert_refused(scratch.cli(*arguments), complaint)
    assert scratch.run().id == "first"


def test_a_branch_prefix_that_git_would_refuse_is_named(scratch):
    scratch.configure(branch_prefix="my runs/")
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("run", "feature"), "branch_prefix")


def test_a_missing_repository_and_a_missing_git_are_named(scratch, tmp_path):
    assert_refused(scratch.cli("run", "feature", cwd=tmp_path), "not a git repository")

    scratch.pipeline(shell("a"))
    only_on_path("sh")
    process = scratch.spawn("run", "feature")

    assert "git is not on PATH" in process.stdout.read()
    assert process.wait() == 1


@pytest.mark.parametrize(
    ("step", "keys", "complaint"),
    [
        (shell("a"), {"approved": ["prf.md"]}, "did you mean 'prd.md'?"),
        (gate(preflight="nothing"), {}, "no installed plugin checks 'nothing'"),
        (shell("a", on_fail="a"), {}, "on_fail"),
    ],
)
def test_a_mistake_in_a_pipeline_has_a_place(scratch, step, keys, complaint):
    scratch.pipeline(step, **keys)

    assert_refused(scratch.cli("validate"), "standard.yaml:", complaint)


def test_keys_of_a_pipeline_that_do_nothing_get_a_notice(scratch):
    step = shell("a", when="vars.typo", foreach="vars.list", on_fail={"route_to": "a"})
    step["on_fail"]["max_retries"] = 0
    stage = {"id": "each", "foreach": "vars.list", "steps": [step]}
    scratch.pipeline(stages=[stage], vars={"list": [1]})

    result = scratch.cli("validate")

    assert result.exit_code == 0
    for notice in ("'typo' is not among", "its own foreach", "max_retries is 0"):
        assert notice in result.stdout


def test_a_loop_over_something_that_is_no_list_halts(scratch):
    scratch.pipeline(shell("a", foreach="vars.one"), vars={"one": "text"})

    assert "vars.one is not a list" in drive(scratch, "run", to="halted").stdout


def test_a_rejection_needs_notes(scratch):
    script(scratch)
    scratch.pipeline(shell("a"), gate())
    drive(scratch, "run", to="parked_gate")
    driver = gauntlet.Driver(gauntlet.Project(scratch.root), "feature")

    with pytest.raises(gauntlet.GauntletError, match="the text is empty"):
        driver.reject(" \n", terminal=True)
    assert scratch.run().situation == "parked_gate"


def test_nothing_is_done_to_a_run_that_has_changed_since_it_was_read(scratch):
    scratch.pipeline(gate("first"), shell("a", "false"))
    drive(scratch, "run", to="parked_gate")
    stale, project = scratch.run(), gauntlet.Project(scratch.root)
    seen = stale.fingerprint()
    drive(scratch, "approve", to="failed")
    before = journal(scratch)

    with pytest.raises(gauntlet.GauntletError, match="changed since"):
        gauntlet.Driver(project, "feature", seen=seen).resume()
    with pytest.raises(gauntlet.GauntletError, match="another process"):
        gauntlet.Driver(project, "feature").resume_unattended(stale, "It is time.")
    assert journal(scratch) == before


def test_a_worktree_on_another_branch_is_not_driven(scratch):
    scratch.pipeline(gate(), shell("a"))
    drive(scratch, "run", to="parked_gate")
    worktree = gauntlet.Git(scratch.run().worktree)
    worktree("switch", "--create", "elsewhere")

    result = scratch.cli("approve", "feature")

    assert result.exit_code == 1
    assert "has left its branch" in result.stdout + result.stderr
    assert scratch.run().state.step("a").attempts == []


def test_finish_refuses_a_worktree_with_uncommitted_changes(scratch):
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    (scratch.run().worktree / "late.txt").write_text("An edit by hand.\n")

    assert_refused(scratch.cli("finish", "feature"), "has uncommitted changes")
    assert scratch.git.resolve(BRANCH)


def with_checksum(record):
    body = json.dumps(record).encode()
    return body[:-1] + b',"crc":"%08x"}\n' % zlib.crc32(body)


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"event": "FromTheFuture"}, "written by a newer Gauntlet"),
        ({"event": "StepStarted"}, "StepStarted event"),
    ],
)
def test_a_journal_line_that_cannot_be_understood_is_not_skipped(scratch, record, complaint):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    line = with_checksum({"seq": len(journal(scratch)) + 1, **record})
    with (scratch.run().folder / "journal.jsonl").open("ab") as file:
        file.write(line)

    assert_refused(scratch.cli("approve", "feature"), "journal.jsonl", complaint)


def run_step(scratch, action, *, to):
    @attrs.frozen(kw_only=True)
    class Mine(gauntlet.Step):
        def execute(self, ctx):
            action(ctx)
            return gauntlet.Done("done")

    step_types = gauntlet.hookimpl(lambda: {"mine": Mine})
    scratch.plugins["mine"] = SimpleNamespace(gauntlet_step_types=step_types)
    script(scratch, {"reply": "Done."})
    scratch.pipeline({"id": "a", "type": "mine"})
    drive(scratch, "run", to=to)
    return scratch.run().state


def try_without_a_judge(ctx):
    with ctx.copy("try") as tree:
        ctx.try_command("ls", author="builder", inside=tree, timeout_s=60, log_as="try")


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        (lambda ctx: ctx.agent("a", "builder", "Go.", access="write"), "not declare 'builder'"),
        (try_without_a_judge, "does not declare the judge"),
        (lambda ctx: ctx.agent("../a", "builder", "Go.", access="none"), "cannot name a folder"),
        (lambda ctx: ctx.artifacts.read("notes.md"), "the run has no notes.md"),
        (lambda ctx: ctx.artifacts.write("../notes.md", ""), "artifact name"),
    ],
)
def test_a_step_that_misuses_its_context_halts(scratch, action, complaint):
    assert complaint in run_step(scratch, action, to="halted").stop.message


def test_a_file_of_the_users_is_kept_when_a_step_writes_a_document_of_that_name(scratch):
    def write_notes(ctx):
        ctx.commit_document(
            "notes.md",
            "The run's.\n",
            "Add notes",
            author=gauntlet.Identity(name="A", email="a@example.com"),
        )

    mine = scratch.write(f"{DOCUMENTS}/notes.md", "Mine.\n")

    run_step(scratch, write_notes, to="done")

    assert mine.read_text() == "The run's.\n"
    assert (scratch.run().folder / "replaced/notes.md").read_text() == "Mine.\n"


def wrapper():
    yield


@pytest.mark.parametrize(
    ("hook", "complaint"),
    [
        (gauntlet.hookimpl(wrapper=True)(wrapper), "is a wrapper"),
        (gauntlet.hookimpl(lambda: 1 / 0), "ZeroDivisionError"),
    ],
)
def test_a_broken_hook_is_blamed_on_its_plugin(scratch, hook, complaint):
    scratch.plugins["mine"] = SimpleNamespace(gauntlet_step_types=hook)

    assert_refused(scratch.cli("plugins"), "'mine'", complaint)


@pytest.mark.parametrize(("data", "cls"), [([], str | None), ("a", list[str]), (1, gauntlet.Usage)])
def test_data_of_the_wrong_shape_is_refused(data, cls):
    with pytest.raises(gauntlet.DataError):
        gauntlet.structure(data, cls)


def test_a_type_that_providers_refuse_has_no_strict_schema():
    with pytest.raises(TypeError, match="strict schema"):
        gauntlet.json_schema(dict[str, int])


def test_the_version_flag_prints_what_the_verb_does(scratch):
    assert scratch.cli("--version").stdout == scratch.cli("version").stdout
    assert "+" not in scratch.cli("--version").stdout
