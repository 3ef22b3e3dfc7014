"""A run's status in words."""

from collections.abc import Iterator
from pathlib import Path

import click

from gauntlet import Plugins, Run, display_path, printable
from gauntlet.formatting import format_time, step_name

_SHOWN_OUTPUT_LINES = 30
_SITUATIONS = {
    "parked_gate": "waiting for you",
    "parked_for_response": "waiting for your decision",
    "parked_artifact_invalid": "waiting for you to fix a file",
    "parked_waiting": "waiting",
    "parked_usage_limit": "paused by a usage limit",
    "parked_usage_window": "paused to stay within a usage window",
    "parked_provider_unavailable": "paused by an outage",
    "in_progress": "running",
    "orphaned": "stopped, as its driver died",
    "indeterminate": "perhaps still running on another machine",
}


def situation_in_words(situation: str) -> str:
    """Return a `Run.situation` in words that can follow "it is", such as `waiting for you`."""
    return _SITUATIONS.get(situation, situation)


def explain_run(run: Run, plugins: Plugins | None = None, *, with_commands: bool = True) -> str:
    """Return lines for a terminal that say where a run is and why. They may have colour codes.

    If `with_commands` is set, the commands that the user can run next follow. They are the run's
    own `actions`, and further ones such as `publish` if one of the `plugins` has that verb.
    """
    reason = _outcome(run) if run.state.ended else _stop_reason(run)
    return "\n".join([*reason, *(_next_commands(run, plugins) if with_commands else ())])


def pull_request_file(run: Run) -> Path:
    """Return the path of a run's `PR.md`, which exists once the run is done.

    It is beside the run's documents in the checkout. If the run has no folder there, as with
    `gauntlet review`, it is beside the run's record.
    """
    published = run.published("PR.md")
    return published if published.parent.is_dir() else run.folder.with_name(published.name)


def publication_file(run: Run) -> Path:
    """Return the path of the record of a run's pull request, which exists once it is published."""
    return run.folder / "pull-request.json"


def _stop_reason(run: Run) -> Iterator[str]:
    state, stop = run.state, run.stop
    step = state.current if stop is None or stop.step else None
    place = f" at {step_name(step)}" if step else ""
    headline = situation_in_words(run.situation).capitalize() + place
    colour = "red" if run.situation in ("failed", "halted", "orphaned") else "yellow"
    yield click.style(headline, fg=colour, bold=True) + (f": {stop.message}" if stop else "")
    if stop is None:
        return
    details = stop.details if stop.status == "parked" else stop.details[-_SHOWN_OUTPUT_LINES:]
    yield from (f"  {printable(line)}" for line in details)
    if stop.until:
        yield f"  It should be able to continue at {format_time(stop.until)}."
    if stop.evidence:
        yield f"  Evidence: {display_path(run.folder / stop.evidence)}"


def _outcome(run: Run) -> Iterator[str]:
    state, start = run.state, run.state.start
    outcome = state.ended.outcome.capitalize() if state.ended else ""
    headline = click.style(outcome, fg="green" if run.status == "done" else "red", bold=True)
    if state.closed is None:
        yield f"{headline}: the work is on the branch {start.branch}."
    elif state.closed.merge:
        yield f"{headline}: merged into {start.base_branch} as {state.closed.merge[:10]}."
    else:
        kept = f"; its commits are kept as {state.closed.backup}" if state.closed.backup else ""
        yield f"{headline}: the branch {start.branch} is removed{kept}."
    draft = pull_request_file(run)
    if run.status == "done" and state.closed is None and draft.exists() and not _is_published(run):
        yield f"  A draft of its pull request: {display_path(draft)}"


def _is_published(run: Run) -> bool:
    return publication_file(run).exists()


def _further_commands(run: Run) -> Iterator[tuple[str, str, str]]:
    """Yield the verb, the flags and the consequence of each command that needs a plugin."""
    if run.allows("finish"):
        if _is_published(run):
            yield "follow", "", "answers the pull request's comments and checks"
            yield "publish", "", "updates the pull request"
        else:
            yield "publish", "", "opens a pull request instead"
        yield "revise", '--notes "<your notes>"', "sends the work back"
    elif run.situation == "in_progress":
        yield "tell", '"<your words>"', "sends its agents a message"
        yield "pause", "", "parks the run, and loses nothing"


def _next_commands(run: Run, plugins: Plugins | None) -> Iterator[str]:
    commands = {action.command: action.consequence for action in run.actions}
    if run.allows("finish") and _is_published(run):
        commands = {}
    elif run.status == "done" and not run.state.closed and (parent := run.state.start.parent):
        commands = {f"gauntlet status {parent.slug}": "shows the run that this phase will join"}
    if plugins and (further := list(_further_commands(run))):
        verbs = plugins.commands()
        for verb, flags, consequence in further:
            if verb in verbs:
                commands[f"gauntlet {verb} {run.slug} {flags}".rstrip()] = consequence
    width = max(map(len, commands), default=0)
    if commands:
        yield "Next:"
    for command, consequence in commands.items():
        yield f"  {command:<{width}}  " + click.style(f"# {consequence}", dim=True)
