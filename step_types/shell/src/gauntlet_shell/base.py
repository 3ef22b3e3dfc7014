"""The `base_tests` step: check that the tests pass before any agent is called."""

import attrs

from gauntlet import (
    Done,
    Halt,
    Park,
    Revision,
    Step,
    StepContext,
    display_path,
    events,
    one_line,
    structure,
)
from gauntlet.formatting import plural
from gauntlet.test_results import SuiteRun, has_no_tests, likely_cause, run_tests
from gauntlet_shell import ShellSettings
from gauntlet_shell.known_failures import CANNOT_START, KNOWN, Failures, titled_list

_SHOWN_OUTPUT_LINES = 15


@attrs.frozen(kw_only=True)
class BaseTests(Step):
    """Parks if the tests fail. On resume they run again, since a person may have fixed them."""

    def execute(self, ctx: StepContext) -> Done:
        command = ctx.config.get(ShellSettings).test_command
        run, shown = _run_and_clean_up(ctx, command), f"`{one_line(command, 80)}`"
        output = ctx.folder / "output.txt"
        if run.process.timed_out:
            problem = f"{shown} was ended after {self.timeout_s:g} s; resume to run it again"
            raise Halt("timeout", problem, details=run.process.tail, evidence=output)
        if run.process.exit_code == 0:
            return Done(f"{shown} passed on the base")
        if has_no_tests(run, ctx.git.path):
            return Done("the project has no tests yet")
        if run.process.exit_code in CANNOT_START and not run.failures:
            cause = likely_cause(run.process.tail, ctx.git.path, ctx.run.root)
            remedy = f"{cause.problem}; {cause.remedy}" if cause else "check test_command"
            problem = f"{shown} could not run: {remedy}, and then resume"
            raise Halt("precondition", problem, details=run.process.tail, evidence=output)
        failures = Failures.of(run, ctx.git.path)
        *earlier, this_time = (f"shown-{number}" for number in range(_times_parked(ctx) + 1))
        stored = ctx.state.memory.calls
        seen = [structure(stored[key], Failures) for key in earlier if key in stored]
        if not _were_shown(failures, seen):
            ctx.once(this_time, lambda: failures)
            problem = f"{shown} fails on {ctx.run.state.start.base_branch}, before any change"
            raise Park("waiting", problem, details=_explanation(ctx, run, failures))
        known = ctx.once(KNOWN, lambda: failures, Failures)
        if not known.tests:
            return Done(f"{shown} exits {known.exit_code} on the base, and you chose to go on")
        note = f"going on with {plural(len(known.names), 'known failure')}"
        return Done(note, titled_list("Known failures:", known.names))


def _run_and_clean_up(ctx: StepContext, command: str) -> SuiteRun:
    """Remove the files that the tests create, which would otherwise look like an agent's work."""
    before = _before_the_tests(ctx)
    try:
        return run_tests(ctx, command, env={"GAUNTLET_TEST_MODE": "full"})
    finally:
        if ctx.git.revision() != before:
            ctx.rewind(before)


def _before_the_tests(ctx: StepContext) -> Revision:
    """Return the revision to restore. An attempt with no end was killed before it cleaned up."""
    *earlier, now = ctx.state.attempts
    start = now.start
    for attempt in reversed(earlier):
        if attempt.end or attempt.start.commit != start.commit:
            break
        start = attempt.start
    return start


def _times_parked(ctx: StepContext) -> int:
    stops = (event for event in ctx.run.history() if isinstance(event, events.Stopped))
    return sum((stop.step, stop.status) == (ctx.state.key, "parked") for stop in stops)


def _were_shown(failures: Failures, seen: list[Failures]) -> bool:
    """A failure is accepted as known only after the user has seen it."""
    if failures.tests:
        return not failures.new_since(*seen)
    return any(not each.tests and each.exit_code == failures.exit_code for each in seen)


def _explanation(ctx: StepContext, run: SuiteRun, failures: Failures) -> list[str]:
    lines = titled_list("These fail:", failures.names) or titled_list(
        f"It exited {failures.exit_code}, and its output ended:",
        run.process.tail[-_SHOWN_OUTPUT_LINES:],
    )
    if run.unreadable:
        lines.append(run.unreadable)
    if cause := likely_cause(run.process.tail, ctx.git.path, ctx.run.root):
        lines.append(f"Likely cause: {cause.problem}; {cause.remedy}.")
    if failures.tests:
        then = "Those that still fail are recorded as known, and only new failures stop the run."
    elif failures.output:
        then = "No report names a failed test, so only exactly this output is recorded as known."
    else:
        then = "If they still fail, the run continues, and the builder must make them pass."
    return [
        *lines,
        f"Full output: {display_path(ctx.folder / 'output.txt')}",
        f"If you commit a fix to the base branch, `gauntlet sync {ctx.run.slug}` merges it.",
        f"Resuming runs the tests again. {then}",
    ]
