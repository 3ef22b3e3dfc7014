"""What a driving verb prints as it goes: a line for each thing that happened."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import click

from gauntlet import Run, ToolDenied, events, one_line
from gauntlet_runs.wording import duration, step_name

Listener = Callable[[Run, events.Event], None]


def say(text: str, *, err: bool = False) -> None:
    """A closed terminal or pipe is no reason to stop a run."""
    with suppress(OSError):
        click.echo(text, err=err)


@contextmanager
def showing_progress(*, err: bool = False) -> Iterator[Listener]:
    """On a terminal, the lines scroll above a live one that says what is going on now."""
    if (sys.stderr if err else sys.stdout).isatty():
        from gauntlet_runs.live import live_progress

        with live_progress(err=err) as listener:
            yield listener
    else:
        yield partial(print_event, err=err)


def print_event(run: Run, event: events.Event, *, err: bool = False) -> None:
    if line := describe(run, event):
        say(line, err=err)


def describe(run: Run, event: events.Event) -> str | None:
    match event:
        case events.RunStarted():
            where = f"on {event.branch}, from {event.base_branch}"
            return _line("run", "cyan", f"{event.run_id} of the pipeline {event.pipeline}, {where}")
        case events.StepStarted():
            return _line("start", "cyan", step_name(run.state.step(event.step)))
        case events.TurnStarted() if not event.by_judge:
            return _line("", None, f"{event.key}: {event.agent}")
        case events.AgentActed(activity=ToolDenied(tool, tool_input, reason)):
            return _line("denied", "red", f"{tool_call(tool, tool_input)}: {reason}")
        case events.StepFinished(status="skipped"):
            return _line("skip", None, f"{step_name(run.state.step(event.step))}: {event.note}")
        case events.StepFinished():
            step = run.state.step(event.step)
            took = duration(step.duration_s)
            found = event.details if event.evidence and event.evidence.kind == "review" else []
            done = _line("done", "green", f"{step_name(step)} ({took}): {event.note}")
            return "\n".join([done, *(_line("", None, line) for line in found)])
        case events.Amended():
            return _line("note", "yellow", f"{event.name} is amended, so it is reviewed again")
        case events.Routed():
            failed, target = (step_name(run.state.step(key)) for key in (event.step, event.redo[0]))
            return _line("failed", "red", f"{failed}: {event.message}; back to {target}")
        case events.Warned():
            return _line("note", "yellow", event.message)
    return None


def tool_call(tool: str, tool_input: Mapping[str, Any]) -> str:
    """Such as `Bash pytest -q`."""
    telling = (tool_input.get(key) for key in ("command", "file_path", "pattern", "path", "url"))
    return one_line(f"{tool} {next(filter(None, telling), '')}", 100)


def _line(tag: str, colour: str | None, text: str) -> str:
    return f"{click.style(f'{tag:>6}', fg=colour, bold=True)}  {one_line(text, 600)}"
