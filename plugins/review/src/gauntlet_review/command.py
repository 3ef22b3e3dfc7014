"""`gauntlet review`. A review is an ordinary run, stored outside the repository."""

from pathlib import Path
from typing import Any

import attrs
import click
from click.core import ParameterSource

from gauntlet import (
    Driver,
    GauntletError,
    Git,
    Project,
    interrupt_on_signals,
    one_line,
    pass_project,
)
from gauntlet.commands import echo, show_progress
from gauntlet.status import explain_run
from gauntlet.test_results import with_test_command
from gauntlet_review import target as targets
from gauntlet_review.driving import drive, is_answered
from gauntlet_review.formats import FORMATS
from gauntlet_review.intent import Intent, find_intent
from gauntlet_review.memory import Memory
from gauntlet_review.posting import post
from gauntlet_review.report import SEVERITIES, UNRESOLVED, Report
from gauntlet_review.request import Request
from gauntlet_review.roles import can_fix, with_default_roles
from gauntlet_review.rules import rules_digest, with_rules_of_base
from gauntlet_review.target import Target

_PROVENANCES = ("tracker", "tracker-session", "author-session-summary")
_INTENT_FLAGS = ("issue", "intent", "message", "intent_provenance", "approved_intent")
_EXCLUSIVE = (
    *(("pr", "branch"), ("uncommitted", "branch"), ("uncommitted", "pr")),
    *(("code_only", flag) for flag in _INTENT_FLAGS),
    ("intent_provenance", "issue"),
    *(("dismiss", flag) for flag in ("response", "full", "post")),
)


@attrs.frozen(kw_only=True)
class _Options:
    branch: str | None
    pr: str | None
    post: bool
    uncommitted: bool
    base: str | None
    message: str | None
    intent: Path | None
    issue: str | None
    intent_provenance: str | None
    approved_intent: bool
    code_only: bool
    fix: bool
    full: bool
    dismiss: tuple[str, ...]
    notes: str | None
    paths: list[str]
    rounds: int
    test: bool
    prove: bool
    response: str | None
    format: str
    fail_on: str


class _TakesPaths(click.Command):
    """As with git, what follows `--` is paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        remaining = super().parse_args(ctx, args[:end])
        ctx.params["paths"] = args[end + 1 :]
        return remaining


@click.command(cls=_TakesPaths)
@click.argument("branch", required=False, metavar="[BRANCH | A..B] [-- PATH...]")
@click.option("--pr", metavar="N|URL", help="Review a pull request.")
@click.option("--post", is_flag=True, help="Leave the findings as comments on the pull request.")
@click.option("--uncommitted", is_flag=True, help="Review your working tree, new files too.")
@click.option("--base", metavar="REF", help="The branch to compare with [default: main].")
@click.option("-m", "--message", metavar="TEXT", help="What the change is meant to do.")
@click.option("--intent", type=Path, metavar="FILE", help="The same, from a file.")
@click.option("--issue", metavar="REF", help="The same, from an issue.")
@click.option(
    "--intent-provenance", type=click.Choice(_PROVENANCES), help="Where your text is from."
)
@click.option("--approved-intent", is_flag=True, hidden=True)
@click.option("--code-only", is_flag=True, help="Judge the code with no stated intent.")
@click.option("--fix/--no-fix", default=True, help="With --no-fix, only report.")
@click.option("--full", is_flag=True, help="Review all of it again, not only what is new.")
@click.option("--dismiss", metavar="ID", multiple=True, help="Close a finding for good.")
@click.option("--notes", metavar="TEXT", help="Why you dismiss it.")
@click.option(
    "--rounds", type=click.IntRange(1, 10), default=1, help="The maximum number of fix rounds."
)
@click.option("--test/--no-test", default=False, help="Run test_command after the review.")
@click.option("--prove", is_flag=True, help="Also check that the tests notice the code.")
@click.option("--response", metavar="TEXT", help="Your decision, for a review that has parked.")
@click.option("--format", type=click.Choice(list(FORMATS)), default="text", show_default=True)
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    default="blocking",
    show_default=True,
    help="Exit 1 if a finding this severe, or worse, is open or deferred.",
)
@pass_project
def review(project: Project, /, **given: Any) -> None:
    """Review BRANCH, by default the current one, and fix what is found. No `init` is needed.

    Later reviews of the branch read only what is new, and remember its findings.
    """
    options = _checked(given)
    target = _target(project, options)
    (project.state_folder / target.slug).mkdir(parents=True, exist_ok=True)
    if project.slug_folder(target.slug).parent != project.state_folder:
        raise GauntletError(f"the slug {target.slug!r} is one of yours; rename it, or the branch")
    memory = Memory.find(project, target)
    if options.dismiss:
        _dismiss(project, target, memory, options)
        return
    report = _review(project, target, memory, options)
    echo(FORMATS[options.format](report))
    if options.post and target.fetched and report.run.situation != "interrupted":
        echo(post(report, target.fetched), err=True)
    if hint := _next_step(report):
        echo(f"\n{hint}", err=True)
    if not report.passes(options.fail_on):
        raise SystemExit(130 if report.run.situation == "interrupted" else 1)


def _checked(given: dict[str, Any]) -> _Options:
    for pair in _EXCLUSIVE:
        if all(given[name] for name in pair):
            names = ("BRANCH" if n == "branch" else f"--{n.replace('_', '-')}" for n in pair)
            raise click.UsageError(f"give only one of {' and '.join(names)}")
    if bool(given["dismiss"]) != bool((given["notes"] or "").strip()):
        raise click.UsageError("give --dismiss and --notes together")
    if given["post"] and not given["pr"]:
        raise click.UsageError("--post needs --pr")
    return _Options(**given)


def _target(project: Project, options: _Options) -> Target:
    if options.uncommitted:
        target = targets.uncommitted_target(project, options.base)
    elif options.pr:
        target = targets.pull_request_target(
            project, options.pr, options.base, needs_forge=options.post
        )
    else:
        target = targets.branch_target(project, options.branch, options.base)
    return targets.limited_to(project, target, options.paths)


def _review(project: Project, target: Target, memory: Memory | None, options: _Options) -> Report:
    git, project = Git(project.root), with_default_roles(project)
    if options.post:
        # There is a token at hand, which the change's code must not see.
        project = project.with_defaults({"sandbox": {"mode": "auto"}})
    if options.test or options.prove:
        project = with_test_command(project)
    project = with_rules_of_base(project, target)
    if target.branch and target.branch == git.branch() and git.revision().dirty:
        echo("Your uncommitted changes are left out; --uncommitted reviews them.", err=True)
    has_chosen_base = bool(options.base) or ".." in (options.branch or "")
    if memory and memory.is_of_other_work(git, target, has_chosen_base=has_chosen_base):
        memory = None
    request = Request(
        base=target.base,
        paths=target.paths,
        intent=_intent(project, target, memory, options),
        rules=rules_digest(project, target),
        fix=_will_fix(project, target, options),
        rounds=options.rounds,
        test=options.test,
        prove=options.prove,
        full=options.full,
    )
    if memory and options.response is None and is_answered(git, memory, target, request):
        if options.post:
            _require_pushed(target, memory.run.state.start.base_commit)
        return Report(project, memory.run, target, reused=True)
    if options.post:
        _require_pushed(target)
    with interrupt_on_signals(), show_progress(err=True) as listener:
        driver = Driver(project, target.slug, listener=listener)
        run = drive(driver, target, request, memory, options.response)
    if run.status == "done":
        Driver(project, target.slug).clean(force=True)
    return Report(project, run, target)


def _require_pushed(target: Target, reviewed: str | None = None) -> None:
    """What is posted is about the pull request's head. It may have been `reviewed` before fixes."""
    commits = filter(None, (target.head, reviewed))
    if target.fetched and not any(map(target.fetched.has_files_of, commits)):
        raise GauntletError(
            f"{target.branch} has commits that the pull request lacks; push them, or drop --post"
        )


def _will_fix(project: Project, target: Target, options: _Options) -> bool:
    if not options.fix:
        return False
    if not can_fix(project):
        problem = "fixes need an agent CLI, or a profile called builder that can edit files"
        if click.get_current_context().get_parameter_source("fix") != ParameterSource.DEFAULT:
            raise GauntletError(f"{problem}; pass --no-fix")
        echo(f"This review only reports, as {problem}.", err=True)
        return False
    if target.branch is None and not options.uncommitted:
        raise GauntletError(f"fixes need a local branch, and {target.name} is none; pass --no-fix")
    for run in map(project.run, project.slugs()):
        if run.state.start.branch == target.branch and not run.state.ended:
            raise GauntletError(f"the run {run.slug!r} is still working on it; pass --no-fix")
    return True


def _intent(
    project: Project, target: Target, memory: Memory | None, options: _Options
) -> Intent | None:
    """If none is given, the last review's still holds."""
    if options.code_only:
        return None
    found = find_intent(
        project, target, issue=options.issue, file=options.intent, message=options.message
    )
    if found is None and memory and memory.request:
        found = memory.request.intent
    if found and options.intent_provenance:
        return attrs.evolve(found, provenance=options.intent_provenance)
    return found


def _dismiss(project: Project, target: Target, memory: Memory | None, options: _Options) -> None:
    if memory is None:
        raise GauntletError(f"{target.name} has not been reviewed; leave out --dismiss")
    last = project.find_run(target.slug) or memory.run
    if not last.state.ended and last.id != memory.run.id:
        raise GauntletError("the last review has not finished; run it again without --dismiss")
    for name in options.dismiss:
        entry = memory.dismiss(name, project.redacted(options.notes or ""))
        echo(f"{entry.id} is dismissed for good: {one_line(entry.finding.claim)}")
    if not last.state.ended:
        echo("Next: run the same `gauntlet review` command as before, to finish it.", err=True)


def _next_step(report: Report) -> str | None:
    """`gauntlet resume` also works, but gives neither the report nor its exit code."""
    run, unresolved = report.run, [each.id for each in report.entries if each.status in UNRESOLVED]
    dismissal = f'--dismiss {unresolved[0]} --notes "<why>"' if unresolved else None
    if run.status == "done":
        return dismissal and f"To close a finding, run the same command with {dismissal}."
    command = "run the same `gauntlet review` command again"
    if run.situation == "parked_for_response":
        command += ' with --response "<your decision>"'
        command += f", or with {dismissal}" if dismissal else ""
    fixes = f"The fixes so far are on {run.state.start.branch}. " if run.state.commits else ""
    return f"{explain_run(run, with_commands=False)}\n{fixes}Next: {command}."
