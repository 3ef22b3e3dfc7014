"""Plugins that take part in a run: tree helpers, drive wrappers, documents and landing."""

from contextlib import contextmanager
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
    on_branch,
    shell,
    step_file,
)


def implement(scratch, **hooks):
    scratch.plugins["mine"] = SimpleNamespace(
        **{f"gauntlet_{name}": gauntlet.hookimpl(function) for name, function in hooks.items()}
    )


def test_a_tree_helper_prepares_tidies_and_closes_the_worktree(scratch):
    closed = []

    class Helper(gauntlet.TreeHelper):
        def variables(self, tree):
            return {"TOOL": str(tree / "tool")}

        def prepare(self, tree, run_command):
            if not (tree.path / "tool").exists():
                run_command("echo ready > $TOOL", self.run.folder / "tool.txt", 60)
            return False

        def tidy(self, tree, *, changed):
            if not (tree.path / "junk").exists():
                return False
            tree.delete("junk")
            self.warn("junk was removed")
            return True

        def close(self, tree):
            closed.append((tree.path / "work.txt").read_text())

    implement(scratch, tree_helpers=lambda: {"mine": Helper})
    scratch.write(".git/info/exclude", "tool\n")
    scratch.pipeline(shell("a", "cat $TOOL > work.txt; touch junk"), shell("b", "touch junk"))

    drive(scratch, "run", to="done")

    assert on_branch(scratch, "work.txt") == "ready"
    assert "junk" not in scratch.git("ls-tree", "--name-only", BRANCH)
    assert (scratch.run().state.warnings.count("junk was removed"), closed) == (1, [])
    assert scratch.cli("finish", "feature").exit_code == 0
    assert closed == ["ready\n"]


def test_a_tree_helper_can_halt_after_a_step(scratch):
    class Helper(gauntlet.TreeHelper):
        def check(self, tree):
            if (tree.path / "core").exists():
                raise gauntlet.Halt("precondition", "there is a core dump; delete it")

    implement(scratch, tree_helpers=lambda: {"mine": Helper})
    scratch.pipeline(shell("a", "touch core"), shell("b", "touch b.txt"))

    assert "there is a core dump" in drive(scratch, "run", to="halted").stdout
    assert not (scratch.run().worktree / "b.txt").exists()


def test_a_scratch_tree_keeps_only_what_a_tree_helper_names(scratch):
    class Helper(gauntlet.TreeHelper):
        def kept(self, tree):
            return gauntlet.KeptPaths(paths=["cache/one"], names=["modules"], folders=["cache/out"])

    @attrs.frozen(kw_only=True)
    class UseTwice(gauntlet.Step):
        def execute(self, ctx):
            files = "cache/one cache/two cache/out/file cache/modules"
            for command in (f"mkdir -p cache/out; touch {files}", "echo cache/* cache/out/*"):
                with ctx.copy("use") as tree:
                    ctx.spawn(command, inside=tree)
            return gauntlet.Done("used")

    implement(scratch, tree_helpers=lambda: {"mine": Helper}, step_types=lambda: {"use": UseTwice})
    scratch.write(".git/info/exclude", "cache/\n")
    scratch.pipeline({"id": "a", "type": "use"})

    drive(scratch, "run", to="done")

    left = step_file(scratch, "a/output.txt").splitlines()[-1]
    assert left == "cache/modules cache/one cache/out cache/out/*"


def fail_in_wrapper(scratch, when):
    @contextmanager
    def wrapper():
        if when == "exit":
            yield
        raise RuntimeError("the lease is lost")

    implement(scratch, drive=lambda: wrapper())


@pytest.mark.parametrize("when", ["entry", "exit"])
def test_a_drive_wrapper_that_raises_halts_the_run_until_it_is_resumed(scratch, when):
    fail_in_wrapper(scratch, when)
    scratch.pipeline(shell("a", "echo once >> a.txt"))

    assert "the lease is lost" in drive(scratch, "run", to="halted").stdout
    assert (scratch.run().worktree / "a.txt").exists() == (when == "exit")
    scratch.plugins.clear()
    drive(scratch, "resume", to="done")
    assert on_branch(scratch, "a.txt") == "once"


def test_a_wrapper_that_raises_on_exit_halts_a_parked_run_and_the_gate_still_holds(scratch):
    fail_in_wrapper(scratch, "exit")
    scratch.pipeline(gate())

    drive(scratch, "run", to="halted")
    scratch.plugins.clear()
    drive(scratch, "resume", to="parked_gate")
    drive(scratch, "approve", to="done")


def test_a_wrapper_that_raises_on_exit_does_not_hide_a_failure(scratch):
    fail_in_wrapper(scratch, "exit")
    scratch.pipeline(shell("a", "exit 7"))

    drive(scratch, "run", to="failed")

    state = scratch.run().state
    assert "7" in state.stop.message
    assert ["the lease is lost" in warning for warning in state.warnings] == [True]


def test_only_a_declared_document_is_committed_and_its_edits_are_taken_in(scratch):
    implement(scratch, documents=lambda: ["design.md", "unwritten.md"])
    for name in ("design.md", "other.md"):
        scratch.write(f"{DOCUMENTS}/{name}", "First\n")
    scratch.pipeline(gate(), shell("a", f"cat {DOCUMENTS}/design.md > seen.txt"))
    drive(scratch, "run", to="parked_gate")

    scratch.write(f"{DOCUMENTS}/design.md", "Second\n")
    drive(scratch, "approve", to="done")

    committed = scratch.git("ls-tree", "--name-only", f"{BRANCH}:{DOCUMENTS}").split()
    assert committed == ["design.md", "prd.md"]
    assert on_branch(scratch, "seen.txt") == "Second"


def test_without_a_landing_plugin_nothing_lands_and_nothing_is_lost(scratch):
    scratch.configure(disabled_plugins=["landing"])
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")
    before = scratch.git.head(), scratch.git.resolve(BRANCH)

    assert_refused(scratch.cli("finish", "feature"), "no plugin lands a run")
    assert_refused(scratch.cli("clean", "feature"), "is not merged")

    assert (scratch.git.head(), scratch.git.resolve(BRANCH)) == before


def test_without_a_landing_plugin_a_run_that_was_merged_by_hand_can_be_cleaned(scratch):
    scratch.configure(disabled_plugins=["landing"])
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")
    (scratch.root / DOCUMENTS / "prd.md").unlink()
    scratch.git("merge", "--ff-only", BRANCH)

    result = scratch.cli("clean", "feature")

    assert result.exit_code == 0, result.stderr


def test_another_plugin_can_land_a_run(scratch):
    def land(landing):
        landing.git("update-ref", "refs/heads/release", landing.tip)
        landing.warn("it is on `release`")
        return landing.tip

    implement(scratch, land=land)
    scratch.configure(disabled_plugins=["landing"])
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")

    assert scratch.cli("finish", "feature").exit_code == 0

    assert scratch.run().state.closed.merge == scratch.git.resolve("release")
    assert "it is on `release`" in scratch.run().state.warnings
    assert scratch.git.resolve(BRANCH) is None
