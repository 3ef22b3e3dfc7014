"""A fault in a plugin on one of the kernel's own paths gives one clear line, and harms nothing."""

import gauntlet
from helpers import assert_refused, commit, drive, gate, shell


def offer(scratch, **hooks):
    marked = {name: staticmethod(gauntlet.hookimpl(hook)) for name, hook in hooks.items()}
    scratch.plugins["faulty"] = type("Faulty", (), marked)


def test_nothing_lands_while_a_plugin_is_broken(scratch):
    scratch.pipeline(shell("make", "touch new"), commit())
    drive(scratch, "run", to="done")
    scratch.plugins["guard"] = "no_such_module"

    assert_refused(scratch.cli("finish", "feature"), "'guard' failed to load")

    assert not (scratch.root / "new").exists()


def test_an_executor_that_is_unknown_or_fails_starts_no_run(scratch):
    offer(scratch, gauntlet_executors=lambda: {"box": lambda config: 1 / 0})
    scratch.pipeline(shell("a"))

    for name, complaint in (("bux", "did you mean 'box'?"), ("box", "ZeroDivisionError")):
        scratch.configure(executor=name)
        assert_refused(scratch.cli("validate"), complaint)
        assert_refused(scratch.cli("run", "feature"), complaint)

    assert_refused(scratch.cli("status", "feature"), "has no run")


def test_a_tree_helper_that_fails_stops_clean_but_not_abort(scratch):
    class Failing(gauntlet.TreeHelper):
        def close(self, tree):
            raise RuntimeError("no room")

    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    offer(scratch, gauntlet_tree_helpers=lambda: {"failing": Failing})

    drive(scratch, "abort", to="aborted")

    assert_refused(scratch.cli("clean", "feature", "--force"), "no room")
    assert scratch.run().worktree.exists()


def test_a_set_up_that_no_plugin_would_run_is_refused(scratch):
    scratch.configure(worktree={"setup": "true"}, disabled_plugins=["trees"])
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("run", "feature"), "worktree.setup", "enable `trees`")
