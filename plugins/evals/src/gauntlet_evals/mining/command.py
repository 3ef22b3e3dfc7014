"""`gauntlet eval mine`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import click

from gauntlet import GauntletError, Git, Project, Run, digest, events, pass_project
from gauntlet.commands import echo, temporary_run
from gauntlet.formatting import format_duration, plural
from gauntlet.test_results import with_test_command
from gauntlet_evals.case import CASES
from gauntlet_evals.mining.history import list_commits
from gauntlet_evals.mining.lab import SETUP_FAILS, UNFIT
from gauntlet_evals.mining.log import Entry, MiningLog
from gauntlet_evals.mining.writing import REVIEWS, TASKS, warning_about

_KINDS = {"task": "task case", "review": "review case", "control": "control"}
_UNFIT_SETTINGS = (
    "Older commits may need another `worktree.setup` or `test_command`. Change them in "
    ".gauntlet/config.yaml and mine again. Each case keeps its own, so you can then undo that."
)


@click.command()
@click.option("--since", metavar="REF", help="Look only at the commits after this one.")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Stop when N commits have given cases."
)
@click.option(
    "--timeout",
    "timeout_s",
    type=click.IntRange(1),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="The time limit for one run of the tests.",
)
@click.option("--fresh", is_flag=True, help="Look again at the commits of earlier calls.")
@pass_project
def mine(
    project: Project, since: str | None, limit: int | None, timeout_s: int, fresh: bool
) -> None:
    """Write task cases and review cases from this branch's history, the newest commits first.

    It needs no model. If you stop it, the same command continues.
    """
    git = Git(project.root)
    head = _commit(git, "HEAD")
    selection = f"{_commit(git, since)}..{head}" if since else head
    # Old commits, and what they install, are confined even if the config does not ask for it.
    project = with_test_command(project).with_defaults({"sandbox": {"mode": "auto"}})
    commits, settings = list_commits(git, selection), _settings(project, timeout_s)
    log = MiningLog(project, settings)
    if fresh:
        log.clear()
    known = set(log.entries)
    if not known.issuperset(log.until(limit, commits)):
        keys = {"commits": selection, "limit": limit, "settings": settings, "timeout_s": timeout_s}
        step = {"id": "mine", "type": "eval_mining", **keys}
        _drive(project, step, (git.branch() or "HEAD", head))
        log = MiningLog(project, settings)
    entries = [log.entries[commit] for commit in log.until(limit, commits)]
    echo("\n".join(_summary(entries, sum(entry.commit in known for entry in entries))))
    if git("rev-parse", "--is-shallow-repository") == "true":
        echo("This clone lacks older commits; `git fetch --unshallow` gets them.")


def _drive(project: Project, step: Mapping[str, object], base: tuple[str, str]) -> None:
    try:
        with temporary_run(project, "eval-mine", step, base=base, listener=_show) as run:
            if stop := run.state.stop:
                # The run is about to be removed, so there is nothing to resume.
                raise GauntletError(stop.message.removesuffix(" and resume"))
    except click.Abort:
        echo("The cases so far are kept. The same command continues.", err=True)
        raise


def _commit(git: Git, name: str) -> str:
    if commit := git.resolve(name):
        return commit
    raise GauntletError(f"there is no commit {name!r}; give a tag, a branch or a commit")


def _settings(project: Project, timeout_s: int) -> str:
    keys = ("test_command", "junit_report", "sandbox", "worktree")
    return digest(repr([timeout_s, *map(project.config.values.get, keys)]))[-12:]


def _show(_: Run, event: events.Event) -> None:
    if isinstance(event, events.Progressed | events.Warned):
        echo(event.message, err=True)


def _summary(entries: list[Entry], known: int) -> Iterator[str]:
    kinds = Counter(name.partition("-")[0] for entry in entries for name in entry.cases)
    found = ", ".join(plural(kinds[kind], noun) for kind, noun in _KINDS.items())
    earlier = f" ({known} in earlier calls)" if known else ""
    yield f"Looked at {plural(len(entries), 'commit')}{earlier}: {found}."
    if times := [
        entry.seconds for entry in entries if entry.seconds and entry.dropped != SETUP_FAILS
    ]:
        took, each = format_duration(sum(times)), sum(times) / len(times)
        yield f"Ran the tests of {plural(len(times), 'commit')} in {took}, {each:.1f} s for each."
    if guessed := [entry for entry in entries if entry.guessed]:
        yield (
            f"For {plural(len(guessed), 'commit')}, today's set-up or test command did not work, "
            "so both were guessed from the build files of that time. "
            f"{sum(bool(entry.cases) for entry in guessed)} of them gave cases."
        )
    yield from _counted("Dropped", (entry.dropped for entry in entries))
    # A guess that misses a dependency can drop a commit for any reason.
    if any(entry.dropped in UNFIT or (entry.guessed and entry.dropped) for entry in entries):
        yield _UNFIT_SETTINGS
    yield from _counted("No review case from", (entry.no_review for entry in entries))
    if warned := [entry for entry in entries if entry.unknown_names]:
        yield f"\nAn agent may be unable to pass {plural(len(warned), 'task case')} as written:"
        yield from (f"  {e.cases[0]}: {warning_about(e.unknown_names)}" for e in warned)
    if kinds:
        yield f"\nThe cases are in {CASES}. Read them, choose presets in sets/, and then:"
        yield f"  gauntlet eval run {TASKS}"
    if kinds["review"]:
        yield f"  gauntlet eval run {REVIEWS}"


def _counted(heading: str, reasons: Iterable[str | None]) -> Iterator[str]:
    if counts := Counter(filter(None, reasons)):
        yield f"\n{heading} {plural(counts.total(), 'commit')}:"
        yield from (f"{count:>6}  {reason}" for reason, count in counts.most_common())
