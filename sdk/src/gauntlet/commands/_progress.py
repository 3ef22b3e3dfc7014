"""Progress output: one line for each event of a run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import click

from gauntlet import Run, ToolDenied, events, one_line
from gauntlet.formatting import format_duration, format_tool_call, step_name

Listener = Callable[[Run, events.Event], None]


def echo(text: str, *, err: bool = False) -> None:
    """Print a line, to stderr if `err`. It does not raise if the terminal or pipe is closed."""
    with suppress(OSError):
        click.echo(text, err=err)


@contextmanager
def show_progress(*, err: bool = False) -> Iterator[Listener]:
    """Yield a `listener` for a `Driver` that prints progress, to stderr if `err`.

    On a terminal, a live status line shows the current step below the printed lines.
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
    match event:
        case events.RunStarted():
            where = f"on {event.branch}, from {event.base_branch}"
            return _line("run", "cyan", f"{event.run_id} of the pipeline {event.pipeline}, {where}")
        case events.StepStarted():
            return _line("start", "cyan", step_name(run.state.step(event.step)))
        case events.TurnStarted() if not event.by_judge:
            return _line("", None, f"{event.key}: {event.agent}")
        case events.AgentActed(activity=ToolDenied(tool, tool_input, reason)):
            return _line("denied", "red", f"{format_tool_call(tool, tool_input)}: {reason}")
        case events.StepFinished(status="skipped"):
            return _line("skip", None, f"{step_name(run.state.step(event.step))}: {event.note}")
        case events.StepFinished():
            step = run.state.step(event.step)
            took = format_duration(step.duration_s)
            found = event.details if event.evidence and event.evidence.kind == "review" else []
            done = _line("done", "green", f"{step_name(step)} ({took}): {event.note}")
            return "\n".join([done, *(_line("", None, line) for line in found)])
        case events.Told():
            return _line("told", "yellow", f"{event.user}: {event.text}")
        case events.Amended():
            return _line("note", "yellow", f"{event.name} is amended, so it is reviewed again")
        case events.Routed():
            failed, target = (step_name(run.state.step(key)) for key in (event.step, event.redo[0]))
            return _line("failed", "red", f"{failed}: {event.message}; back to {target}")
        case events.Warned():
            return _line("note", "yellow", event.message)
    return None


def _line(tag: str, colour: str | None, text: str) -> str:
    return f"{click.style(f'{tag:>6}', fg=colour, bold=True)}  {one_line(text, 600)}"
