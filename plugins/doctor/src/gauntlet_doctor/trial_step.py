"""The only step of the `test-run` check. It runs the tests in the worktree and the scratch tree."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from gauntlet import (
    Check,
    Done,
    Fail,
    Halt,
    Park,
    Project,
    ScratchTree,
    Step,
    StepCheck,
    StepContext,
    display_path,
    one_line,
)
from gauntlet.test_results import NO_REPORT_REMEDY, SuiteRun, has_no_tests, likely_cause, run_tests

CHECKS = "checks"

_WORKTREE = "tests in a worktree"
_SCRATCH = "tests in the scratch tree"
_MAX_NAMES = 5
_LAST_LINES = 5


@attrs.frozen(kw_only=True)
class Trial(Step):
    def check(self, check: StepCheck) -> None:
        if not str(check.config.values.get("test_command") or "").strip():
            check.obstacle("there is no test_command; set it in the config")

    def execute(self, ctx: StepContext) -> Done:
        """Run the tests, and then park. A finished run would commit the files that set-up left."""
        ctx.once(CHECKS, lambda: list(_checks(ctx)))
        raise Park("waiting", "the tests have been tried")


def log_folder(root: Path) -> Path:
    """The folder that keeps the output of the last `doctor --run-tests`."""
    return Project(root).state_folder / ".doctor"


def set_up_failed(message: str, output: Sequence[str], tree: Path, checkout: Path) -> Check:
    finding, remedy = (
        f"{message.partition('; ')[0]}: {_last_lines(output)}",
        "correct worktree.setup",
    )
    if "timed out" in message:
        remedy = "raise worktree.setup_timeout_s, or make sure that it does not wait for input"
    elif cause := likely_cause(output, tree, checkout):
        finding, remedy = f"{finding} ({cause.problem})", cause.remedy
    elif "scratch" in message:
        remedy = "make worktree.setup work a second time, in another folder and on no branch"
    return Check("blocker", "set-up", finding, f"{remedy}; {_log_hint(checkout, 'setup')}")


def _checks(ctx: StepContext) -> Iterator[Check]:
    before = ctx.git.revision()
    first = _run(ctx, None)
    after = ctx.git.revision()
    written = ctx.git("diff", "--name-only", "-z", before.treeish, after.treeish).split("\0")[:-1]
    yield (in_worktree := _outcome(ctx, _WORKTREE, first, ctx.git.path))
    if first.process.timed_out:
        return
    yield from _report(first)
    if written:
        finding = f"the tests write {_list_names(written)}, which a run would commit"
        yield Check("warning", "test files", finding, "add them to .gitignore, and commit that")
        ctx.git.restore(before)
    try:
        with ctx.copy("doctor") as scratch:
            in_scratch = _outcome(ctx, _SCRATCH, _run(ctx, scratch), scratch.tree, in_worktree)
    except (Fail, Halt) as stop:
        in_scratch = set_up_failed(stop.message, stop.details, ctx.git.path, ctx.run.root)
    else:
        if ctx.config.core.worktree.setup:
            yield Check("ok", "set-up", "it works in a worktree and in the scratch tree")
    yield in_scratch


def _run(ctx: StepContext, inside: ScratchTree | None) -> SuiteRun:
    ctx.progress(f"running the {_SCRATCH if inside else _WORKTREE}")
    command = ctx.config.values["test_command"]
    return run_tests(ctx, command, env={"GAUNTLET_TEST_MODE": "full"}, inside=inside)


def _outcome(
    ctx: StepContext, subject: str, run: SuiteRun, tree: Path, earlier: Check | None = None
) -> Check:
    base, process = ctx.run.state.start.base_branch, run.process
    if process.exit_code == 0:
        passed = sum(result.outcome == "passed" for result in run.results)
        finding = f"{passed} passed" if run.results else "test_command passed"
        return Check("ok", subject, f"{finding} on {base}")
    if has_no_tests(run, tree):
        return Check("ok", subject, f"{base} has no tests yet")
    if process.timed_out:
        finding = f"they did not finish within an hour: {_last_lines(process.tail)}"
        remedy = "make sure that test_command does not watch files or wait for input"
    elif run.failures:
        finding = (
            f"{len(run.failures)} failed on {base}: {_list_names([f.id for f in run.failures])}"
        )
        remedy = f"fix them on {base}, or start a run and resume it to record them as known"
    else:
        finding = f"test_command exited {process.exit_code} on {base}: {_last_lines(process.tail)}"
        remedy = f"correct test_command, or commit a fix to {base}"
    if cause := likely_cause(process.tail, tree, ctx.run.root):
        finding, remedy = f"{finding} ({cause.problem})", cause.remedy
    elif earlier and earlier.status == "ok":
        finding += " (they passed in the worktree)"
        remedy = "make sure that they do not depend on a branch, a folder's name or an earlier run"
    return Check("blocker", subject, finding, f"{remedy}; {_log_hint(ctx.run.root, 'tests')}")


def _report(run: SuiteRun) -> Iterator[Check]:
    if run.unreadable:
        yield Check.blocked_by("test report", run.unreadable)
    elif run.results:
        yield Check("ok", "test report", f"it names each test, such as {run.results[0].id}")
    elif run.process.exit_code == 0:
        finding = "no test was reported, and without a report no clause can be verified"
        yield Check("warning", "test report", finding, NO_REPORT_REMEDY)


def _list_names(names: Sequence[str]) -> str:
    shown = ", ".join(one_line(name, 120) for name in names[:_MAX_NAMES])
    return f"{shown} and more" if len(names) > _MAX_NAMES else shown


def _last_lines(output: Sequence[str]) -> str:
    lines = [one_line(line, 150) for line in output if line.strip()]
    return " | ".join(lines[-_LAST_LINES:]) or "it printed nothing"


def _log_hint(root: Path, log: str) -> str:
    return f"the output is in {display_path(log_folder(root) / f'{log}.txt')}"
