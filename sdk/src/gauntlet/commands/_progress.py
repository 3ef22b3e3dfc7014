"""Progress output: one line for each event of a run."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from gauntlet import Run, ToolDenied, events, one_line
from gauntlet.formatting import format_duration, format_tool_call, step_name

Listener = Callable[[Run, events.Event], None]

_COLOURS = {
    **dict.fromkeys(("run", "start", "set-up"), "cyan"),
    **dict.fromkeys(("done", "joined"), "green"),
    **dict.fromkeys(("told", "note", "waits"), "yellow"),
    **dict.fromkeys(("denied", "failed"), "red"),
}


def echo(text: str, *, err: bool = False) -> None:
    """Print a line, to stderr if `err`. It does not raise if the terminal or pipe is closed."""
    try:
        click.echo(text, err=err)
    except BrokenPipeError:
        # Python would try again at exit to write what is left, and then exit with 120.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())
    except OSError:
        pass


@contextmanager
def show_progress(*, err: bool = False) -> Iterator[Listener]:
    """Yield a `listener` for a `Driver` that prints progress, to stderr if `err`.

    On a terminal, a live line for each step that is under way stays below the printed lines.
    """
    if (sys.stderr if err else sys.stdout).isatty():
        from gauntlet.commands._live import live_progress

        with live_progress(err=err) as listener:
            yield listener
    else:
        yield partial(print_event, err=err)


def print_event(run: Run, event: events.Event, *, err: bool = False) -> None:
    """Print an event's progress line, if it has one. Use it as the `listener` of a `Driver`."""
    if line := describe_event(run, event):
        echo(line, err=err)


def describe_event(run: Run, event: events.Event) -> str | None:
    """The lines of child runs come in any order, so each begins with its run's label."""
    parent = run.state.start.parent
    label = f"{parent.label}: " if parent else ""
    lines = (*_lines_on_steps(run, event), *_lines_on_the_run(run, event))
    return "\n".join(_line(tag, label + text) for tag, text in lines) or None


def name_of_step(run: Run, key: str) -> str:
    step = run.state.step(key)
    return step.title if run.state.start.parent else step_name(step)


def _line(tag: str, text: str) -> str:
    return f"{click.style(f'{tag:>6}', fg=_COLOURS.get(tag), bold=True)}  {one_line(text, 600)}"


def _lines_on_steps(run: Run, event: events.Event) -> Iterator[tuple[str, str]]:
    name = partial(name_of_step, run)
    match event:
        case events.StepStarted():
            yield "start", name(event.step)
        case events.TurnStarted() if not event.by_judge:
            yield "", f"{event.key}: {event.agent}"
        case events.AgentActed(activity=ToolDenied(tool, tool_input, reason)):
            yield "denied", f"{format_tool_call(tool, tool_input)}: {reason}"
        case events.StepFinished(status="skipped"):
            yield "skip", f"{name(event.step)}: {event.note}"
        case events.StepFinished():
            took = format_duration(run.state.step(event.step).duration_s)
            yield "done", f"{name(event.step)} ({took}): {event.note}"
            if event.evidence and event.evidence.kind == "review":
                yield from (("", line) for line in event.details)
        case events.Routed():
            yield "failed", f"{name(event.step)}: {event.message}; back to {name(event.redo[0])}"


def _lines_on_the_run(run: Run, event: events.Event) -> Iterator[tuple[str, str]]:
    match event:
        case events.RunStarted():
            where = f"on {event.branch}, from {event.base_branch}"
            yield "run", f"{event.run_id} of the pipeline {event.pipeline}, {where}"
        case events.SetUpStarted():
            tree = "worktree" if event.tree == str(run.worktree) else "scratch tree"
            yield "set-up", f"in the {tree}: `{one_line(event.command, 120)}`"
        case events.SetUpEnded():
            yield "", f"set-up ended after {format_duration(event.duration_s)}"
        case events.Told():
            yield "told", f"{event.user}: {event.text}"
        case events.Amended():
            yield "note", f"{event.name} is amended, so it is reviewed again"
        case events.Warned():
            yield "note", event.message
        case events.Stopped() if run.state.start.parent and event.status != "interrupted":
            # The other phases may go on for a long time before the run itself stops and explains.
            yield "waits", f"{event.message}; see `gauntlet status {run.slug}`"
        case events.ChildEnded() if event.commit:
            yield "joined", f"{event.label}: it is on {run.state.start.branch}"
