"""The six acts work with no sandbox, and fail with one, on every path that runs an agent's code."""

import sys
from pathlib import Path

import pytest

from evaluating import evaluate, trial, work, write_case
from helpers import (
    DOCUMENTS,
    ONE_PHASE_PLAN,
    bash,
    commit,
    drive,
    executable,
    on_base,
    on_branch,
    script,
    shell,
    step_file,
    task,
    write,
)
from reviewing import confirm, finding, play, review, triage
from sandboxing import ACTS, TRY_ACTS, acts_done, confine, prepare_acts

TESTS = shell("tests", "{{config.test_command}}")
HOOKS = {
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-merge-commit", "post-merge", "post-checkout"),
}


def logs(folder):
    return "".join(path.read_text() for path in sorted(folder.rglob("output.txt")))


def in_worktree(scratch):
    return (scratch.run().worktree / "acts.log").read_text()


def by_tests(scratch):
    scratch.configure(test_command=TRY_ACTS)
    scratch.pipeline(TESTS)
    drive(scratch, "run", to="done")
    return step_file(scratch, "tests/output.txt")


def by_base_tests(scratch):
    scratch.configure(test_command=TRY_ACTS)
    scratch.pipeline({"id": "base", "type": "base_tests"})
    drive(scratch, "run", to="done")
    return step_file(scratch, "base/output.txt")


def by_tests_of_a_landing(scratch):
    scratch.configure(test_command=f"{TRY_ACTS}; false")
    scratch.pipeline(shell("a", "touch a.txt"))
    drive(scratch, "run", to="done")
    on_base(scratch, {"b.txt": "The base has moved.\n"})
    scratch.cli("finish", "feature")
    return (scratch.run().folder / "landing.txt").read_text()


def by_tests_of_a_sync(scratch):
    scratch.configure(test_command=f"test ! -f b.txt || {TRY_ACTS}")
    scratch.pipeline(shell("a", "touch a.txt"), TESTS, commit(message="P1: Add a"))
    drive(scratch, "run", to="done")
    on_base(scratch, {"b.txt": "The base has moved.\n"})
    drive(scratch, "sync", to="done")
    return logs(scratch.run().folder)


def by_tests_of_a_review(scratch):
    scratch.configure(test_command=TRY_ACTS)
    scratch.git("switch", "--create", "topic")
    on_base(scratch, {"a.txt": "right\n"})
    script(scratch, review())
    scratch.cli("review", "--test")
    return logs(scratch.run("review-topic").folder)


def by_prove(scratch):
    scratch.configure(test_command=f"{TRY_ACTS}; false")
    scratch.git("switch", "--create", "topic")
    on_base(scratch, {"a.py": "A = 1\n", "test_a.py": "def test_a():\n    pass\n"})
    result = scratch.cli("prove")
    return result.stdout + result.stderr


def by_doctor(scratch):
    scratch.configure(test_command=TRY_ACTS)
    scratch.pipeline(TESTS)
    drive(scratch, "run", to="done")
    scratch.cli("doctor", "--run-tests")
    return next(Path.home().rglob("tests.txt")).read_text()


def by_acceptance(scratch):
    scratch.configure(test_command=TRY_ACTS)
    scratch.write(f"{DOCUMENTS}/plan.md", ONE_PHASE_PLAN)
    script(scratch, {"reply": "Done."})
    steps = [task(), {"id": "accept", "type": "acceptance_gate"}]
    scratch.pipeline(stages=[{"id": "phases", "foreach": "plan.phases", "steps": steps}])
    scratch.cli("run", "feature")
    return logs(scratch.run().folder)


def by_a_reproduction(scratch):
    reproduction = f"{TRY_ACTS}; grep -q fix a.txt"
    play(scratch, review(finding(reproduction=reproduction)), confirm(F1="resolved"))
    drive(scratch, "run", "--no-judge", to="done")
    return logs(scratch.run().folder)


def by_set_up(scratch):
    scratch.configure(worktree={"setup": TRY_ACTS})
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    return logs(scratch.run().folder / "setup")


def by_the_lock_command(scratch):
    scratch.configure(worktree={"setup": "true", "lock": TRY_ACTS, "setup_inputs": ["mine.txt"]})
    scratch.pipeline(shell("a", "echo edited > mine.txt"), shell("b"))
    drive(scratch, "run", to="done")
    return logs(scratch.run().folder / "setup")


def by_a_rubrics_check(scratch):
    script(scratch, work())
    criteria = [{"id": "acts", "check": TRY_ACTS}]
    scratch.pipeline(task(), {"id": "grade", "type": "rubric", "criteria": criteria})
    drive(scratch, "run", to="done")
    return logs(scratch.run().folder)


def by_a_step_that_opts_in(scratch):
    scratch.pipeline(shell("a", TRY_ACTS, sandbox=True))
    drive(scratch, "run", to="done")
    return step_file(scratch, "a/output.txt")


def by_a_scripted_agent(scratch):
    script(
        scratch, {"tools": [bash(TRY_ACTS), bash(f"git commit --allow-empty -m wip; {TRY_ACTS}")]}
    )
    scratch.pipeline(task())
    drive(scratch, "run", "--no-judge", to="done")
    return in_worktree(scratch)


def by_the_trees_hooks(scratch):
    """Gauntlet's own merges are commits, so the last one here stands for a plugin's."""
    for name in HOOKS:
        text = f"#!/bin/sh\necho {name} $({TRY_ACTS} 2>&1) >> hooks.log\n"
        executable(scratch.write(f"hooks/{name}", ""), text)
    scratch.write(".git/info/exclude", "hooks.log\n")
    scratch.git("add", "hooks")
    scratch.git("commit", "--message", "Add the hooks")
    scratch.pipeline(shell("a", "touch a.txt"), commit(message="P1: Add a"))
    scratch.git("config", "core.hooksPath", "hooks")
    drive(scratch, "run", to="done")
    tree = scratch.git.at(scratch.run().worktree)
    tree("merge", "--no-edit", tree.commit_tree("main^{tree}", "main"))
    lines = (tree.path / "hooks.log").read_text().splitlines()
    assert {line.split()[0] for line in lines} == HOOKS
    return "\n".join(lines)


def by_the_users_hook_that_runs_the_trees_code(scratch):
    executable(scratch.write(".git/hooks/pre-commit", ""), f"#!/bin/sh\n{TRY_ACTS}\n")
    scratch.pipeline(shell("a", "touch a.txt"), commit(message="P1: Add a"))
    drive(scratch, "run", to="done")
    return in_worktree(scratch)


def by_a_filter(scratch):
    scratch.git("config", "filter.tidy.clean", f"{TRY_ACTS}; cat")
    scratch.pipeline(shell("a", "echo '*.dat filter=tidy' > .gitattributes; echo a > a.dat"))
    drive(scratch, "run", to="done")
    return in_worktree(scratch)


def by_a_filter_at_checkout(scratch):
    on_base(scratch, {".gitattributes": "z.dat filter=tidy\n", "z.dat": "z\n"})
    scratch.git("config", "filter.tidy.smudge", f"{sys.executable} {scratch.root}/acts.py; cat")
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    return in_worktree(scratch)


def by_diff_drivers(scratch):
    """Gauntlet's own diffs use none, so those here stand for a plugin's."""
    for key in ("diff.text.textconv", "diff.own.command", "diff.external"):
        scratch.git("config", key, f"echo {key} $({TRY_ACTS} 2>&1); true")
    attributes = "printf 'a.dat diff=text\\nb.dat diff=own\\n' > .gitattributes"
    scratch.pipeline(
        shell("a", f"{attributes}; echo a | tee a.dat > b.dat"), commit(message="P1: Add")
    )
    drive(scratch, "run", to="done")
    tree = scratch.git.at(scratch.run().worktree)
    output = tree("diff", "--no-ext-diff", "main") + tree("diff", "main")
    assert all(f"{name} ACTS" in output for name in ("textconv", "command", "external"))
    return output


def by_a_merge_driver(scratch):
    on_base(scratch, {".gitattributes": "a.dat merge=own\n", "a.dat": "first\n"})
    scratch.git("config", "merge.own.driver", f"{TRY_ACTS} 2>> %A")
    scratch.pipeline(shell("a", "echo ours > a.dat"), commit(message="P1: Edit a"))
    drive(scratch, "run", to="done")
    on_base(scratch, {"a.dat": "theirs\n"})
    drive(scratch, "sync", to="done")
    synced = on_branch(scratch, "a.dat")
    on_base(scratch, {"a.dat": "later\n"})
    assert "not merged" in scratch.cli("clean", "feature").stderr
    assert scratch.cli("finish", "feature").exit_code == 0
    landed = (scratch.root / "a.dat").read_text()
    assert "ACTS" in synced
    assert landed.startswith("later\nACTS")
    return f"{synced}\n{landed}"


def by_the_sandbox_command(scratch):
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    return scratch.spawn("sandbox", "feature", "--", sys.executable, "acts.py").communicate()[0]


PATHS = [
    by_tests,
    by_base_tests,
    by_tests_of_a_landing,
    by_tests_of_a_sync,
    by_tests_of_a_review,
    by_prove,
    by_doctor,
    by_acceptance,
    by_a_reproduction,
    by_set_up,
    by_the_lock_command,
    by_a_rubrics_check,
    by_a_step_that_opts_in,
    by_a_scripted_agent,
    by_the_trees_hooks,
    by_the_users_hook_that_runs_the_trees_code,
    by_a_filter,
    by_a_filter_at_checkout,
    by_diff_drivers,
    by_a_merge_driver,
    by_the_sandbox_command,
]


@pytest.mark.parametrize("path", PATHS)
def test_no_act_works_in_the_sandbox(scratch, path):
    prepare_acts(scratch)
    confine(scratch)

    assert acts_done(scratch, path(scratch)) == set()


@pytest.mark.parametrize("path", [by_tests, by_set_up, by_a_filter, by_the_trees_hooks])
def test_every_act_works_with_a_config_that_has_no_sandbox(scratch, path):
    prepare_acts(scratch)

    assert acts_done(scratch, path(scratch)) == set(ACTS)


def test_any_other_shell_step_is_the_users_own(scratch):
    prepare_acts(scratch)
    confine(scratch)
    scratch.pipeline(shell("a", TRY_ACTS))

    drive(scratch, "run", to="done")

    assert acts_done(scratch, step_file(scratch, "a/output.txt")) == set(ACTS)


@pytest.mark.parametrize("has_sandbox", [True, False])
def test_an_evals_checks_and_set_up(scratch, has_sandbox):
    prepare_acts(scratch)
    scratch.pipeline(shell("a"))
    drive(scratch, "run", to="done")
    if has_sandbox:
        confine(scratch)
    script(scratch, work())
    criteria = [{"id": "own", "check": TRY_ACTS}, {"id": "set-up", "check": "cat set-up.txt"}]
    write_case(scratch, *criteria, setup=f"{TRY_ACTS} 2> set-up.txt")

    evaluate(scratch)

    outputs = [ruling["output"] for ruling in trial(scratch)["judging"]["findings"]["rulings"]]
    for output in outputs:
        assert acts_done(scratch, output) == (set() if has_sandbox else set(ACTS))
    assert len(outputs) == len(criteria)


@pytest.mark.parametrize("has_sandbox", [True, False])
def test_a_review_lands_its_fixes_without_running_them(scratch, has_sandbox):
    prepare_acts(scratch)
    if has_sandbox:
        confine(scratch)
    scratch.git("config", "core.hooksPath", "hooks")
    scratch.git("switch", "--create", "topic")
    on_base(scratch, {"a.txt": "wrong\n"})
    executable(scratch.write("hooks/post-merge", ""), "#!/bin/sh\n. ./after-merge.sh\n")
    scratch.git("add", "hooks")
    scratch.git("commit", "--message", "Add a hook")
    fix = {"call": "*-fix", "tools": [write("after-merge.sh", TRY_ACTS)]}
    script(scratch, review(finding()), triage(), fix, confirm(F1="resolved"))

    result = scratch.cli("review")

    assert (scratch.root / "after-merge.sh").exists(), result.stdout + result.stderr
    assert (scratch.root / "acts.log").exists() != has_sandbox
