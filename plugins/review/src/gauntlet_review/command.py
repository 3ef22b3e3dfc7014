"""`gauntlet review`. A review is an ordinary run, stored outside the repository."""

from pathlib import Path
from typing import Any

import attrs
import click

from gauntlet import (
    Driver,
    GauntletError,
    Project,
    Run,
    digest,
    interrupt_on_signals,
    pass_project,
    write_text,
)
from gauntlet.commands import echo, show_progress
from gauntlet.status import explain_run
from gauntlet.test_results import with_test_command
from gauntlet_review import target as targets
from gauntlet_review.intent import Intent, find_intent
from gauntlet_review.pipeline import build_pipeline
from gauntlet_review.report import SEVERITIES, Report
from gauntlet_review.roles import with_default_roles
from gauntlet_review.target import Target

_PROVENANCES = ("tracker", "tracker-session", "author-session-summary")
_FORMATS = {
    "text": Report.text,
    "markdown": Report.markdown,
    "json": Report.json,
    "sarif": Report.sarif,
}
_INTENT_FLAGS = ("issue", "intent", "message", "intent_provenance", "approved_intent")
_EXCLUSIVE = (
    *(("pr", "branch"), ("uncommitted", "branch"), ("uncommitted", "pr")),
    *(("code_only", flag) for flag in _INTENT_FLAGS),
    ("intent_provenance", "issue"),
)


@attrs.frozen(kw_only=True)
class _Options:
    branch: str | None
    pr: str | None
    uncommitted: bool
    base: str | None
    message: str | None
    intent: Path | None
    issue: str | None
    intent_provenance: str | None
    approved_intent: bool
    code_only: bool
    fix: bool
    rounds: int
    test: bool
    prove: bool
    response: str | None
    format: str
    fail_on: str


@click.command()
@click.argument("branch", required=False)
@click.option("--pr", metavar="N|URL", help="Review a pull request, through gh.")
@click.option("--uncommitted", is_flag=True, help="Review your working tree, new files too.")
@click.option("--base", metavar="REF", help="The branch to compare with [default: main].")
@click.option("-m", "--message", metavar="TEXT", help="What the change is meant to do.")
@click.option("--intent", type=Path, metavar="FILE", help="The same, from a file.")
@click.option("--issue", metavar="REF", help="The same, from a GitHub or Linear issue.")
@click.option(
    "--intent-provenance", type=click.Choice(_PROVENANCES), help="Where your text is from."
)
@click.option("--approved-intent", is_flag=True, hidden=True)
@click.option("--code-only", is_flag=True, help="Judge the code with no stated intent.")
@click.option("--fix/--no-fix", default=True, help="With --no-fix, only report.")
@click.option(
    "--rounds", type=click.IntRange(1, 10), default=1, help="The maximum number of fix rounds."
)
@click.option("--test/--no-test", default=False, help="Run test_command after the review.")
@click.option("--prove", is_flag=True, help="Also check that the tests notice the code.")
@click.option("--response", metavar="TEXT", help="Your decision, for a review that has parked.")
@click.option("--format", type=click.Choice(list(_FORMATS)), default="text", show_default=True)
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    default="blocking",
    show_default=True,
    help="Exit 1 if a finding this severe, or worse, is open or deferred.",
)
@pass_project
def review(project: Project, /, **given: Any) -> None:
    """Review BRANCH, by default the current one, and fix what is found. No `init` is needed."""
    for pair in _EXCLUSIVE:
        if all(given[name] for name in pair):
            names = ("BRANCH" if n == "branch" else f"--{n.replace('_', '-')}" for n in pair)
            raise click.UsageError(f"give only one of {' and '.join(names)}")
    options = _Options(**given)
    target = _target(project, options)
    project = with_default_roles(project)
    if options.test or options.prove:
        project = with_test_command(project)
    pipeline = build_pipeline(
        project,
        target,
        _intent(project, target, options),
        rounds=options.rounds,
        fix=options.fix,
        test=options.test,
        prove=options.prove,
    )
    (project.state_folder / target.slug).mkdir(parents=True, exist_ok=True)
    if project.slug_folder(target.slug).parent != project.state_folder:
        raise GauntletError(f"the slug {target.slug!r} is one of yours; rename it, or the branch")
    with interrupt_on_signals(), show_progress(err=True) as listener:
        driver = Driver(project, target.slug, listener=listener)
        run = _drive(driver, target, pipeline, options.response)
    report = Report(run, target)
    echo(_FORMATS[options.format](report))
    if run.status == "done":
        Driver(project, target.slug).clean(force=True)
    else:
        echo(f"\n{explain_run(run, with_commands=False)}\n{_next_step_hint(run)}", err=True)
    if not report.passes(options.fail_on):
        raise SystemExit(130 if run.situation == "interrupted" else 1)


def _next_step_hint(run: Run) -> str:
    """`gauntlet resume` also works, but gives neither the report nor its exit code."""
    response = (
        ' with --response "<your decision>"' if run.situation == "parked_for_response" else ""
    )
    fixes = f"The fixes so far are on {run.state.start.branch}. " if run.state.commits else ""
    return f"{fixes}Next: run the same `gauntlet review` command again{response}."


def _target(project: Project, options: _Options) -> Target:
    if options.uncommitted:
        return targets.uncommitted_target(project, options.base)
    if options.pr:
        target = targets.pull_request_target(project, options.pr, options.base)
    else:
        target = targets.branch_target(project, options.branch, options.base)
    if options.fix and target.branch is None:
        raise GauntletError(f"fixes need a local branch, and {target.name} is none; pass --no-fix")
    for run in map(project.run, project.slugs()):
        if options.fix and run.state.start.branch == target.branch and not run.state.ended:
            raise GauntletError(f"the run {run.slug!r} is still working on it; pass --no-fix")
    return target


def _intent(project: Project, target: Target, options: _Options) -> Intent | None:
    if options.code_only:
        return None
    found = find_intent(
        project, target, issue=options.issue, file=options.intent, message=options.message
    )
    if found and options.intent_provenance:
        return attrs.evolve(found, provenance=options.intent_provenance)
    return found


def _drive(driver: Driver, target: Target, pipeline: str, response: str | None) -> Run:
    """Resume an unfinished review of the same target and options, or start a new one."""
    project = driver.project
    earlier = project.find_run(driver.slug)
    if earlier and not earlier.state.ended:
        start = earlier.state.start
        if (start.base_commit, start.pipeline_hash) == (target.head, digest(pipeline)):
            if response is not None:
                return driver.respond(response)
            return earlier if earlier.situation == "parked_for_response" else driver.resume()
    if response is not None:
        raise GauntletError("no review of this, with these options, is waiting; drop --response")
    if earlier and not earlier.state.ended:
        driver.abort()
    elif earlier and earlier.status == "done" and not earlier.state.closed:
        driver.clean(force=True)
    file = project.slug_folder(driver.slug) / "review.yaml"
    write_text(file, pipeline)
    return driver.start(project.pipeline(file), base=(target.branch or target.name, target.head))
