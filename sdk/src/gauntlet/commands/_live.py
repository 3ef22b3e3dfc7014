"""The live status lines on a terminal: step, agent, tool call, time and cost."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from gauntlet import Run, ToolUse, events
from gauntlet.commands._progress import Listener, describe_event, name_of_step
from gauntlet.formatting import format_duration, format_run_usage, format_tool_call


class _StatusLine:
    """It holds only strings, because another thread draws it."""

    def __init__(self, label: str = "") -> None:
        self._label = label
        self._step, self._agent, self._call, self._spend = "preparing", "", "", ""
        self._since = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")

    def update(self, run: Run, event: events.Event) -> None:
        match event:
            case events.StepStarted():
                self._step, self._agent, self._call = name_of_step(run, event.step), "", ""
                self._since, self._spend = time.monotonic(), format_run_usage(run)
            case events.TurnStarted() if not event.by_judge:
                self._agent, self._call = event.agent, ""
            case events.AgentActed(activity=ToolUse(tool, tool_input)):
                self._call = format_tool_call(tool, tool_input)
            case events.Progressed():
                self._call = event.message
            case events.SetUpStarted() | events.SetUpEnded():
                self._call = "set-up is running" if run.state.setting_up else ""
            case events.TurnEnded():
                self._spend = format_run_usage(run)

    def __rich__(self) -> RenderableType:
        facts = (
            self._label,
            self._step,
            self._agent,
            format_duration(time.monotonic() - self._since),
            self._spend,
        )
        self._spinner.text = Text(" · ".join(filter(None, facts)), style="bold")
        return Group(self._spinner, Text(f"  {self._call}", style="dim", no_wrap=True))


class _StatusLines:
    """A line for each child run that is being driven, or else the run's own."""

    def __init__(self) -> None:
        self._own = _StatusLine()
        self._children: dict[int, _StatusLine] = {}

    def update(self, run: Run, event: events.Event) -> None:
        parent = run.state.start.parent
        if parent is None:
            self._own.update(run, event)
        elif isinstance(event, events.DriveStarted):
            self._children[parent.iteration] = _StatusLine(parent.label)
        elif isinstance(event, events.DriveEnded | events.RunEnded):
            self._children.pop(parent.iteration, None)
        elif line := self._children.get(parent.iteration):
            line.update(run, event)

    def __rich__(self) -> RenderableType:
        # It is a copy, because the children's threads change it.
        children = self._children.copy()
        return Group(*(children[place] for place in sorted(children))) if children else self._own


@contextmanager
def live_progress(*, err: bool) -> Iterator[Listener]:
    status_lines, console = _StatusLines(), Console(stderr=err)
    live = Live(status_lines, console=console, transient=True, refresh_per_second=8)

    def listener(run: Run, event: events.Event) -> None:
        status_lines.update(run, event)
        if line := describe_event(run, event):
            with suppress(OSError):
                console.print(Text.from_ansi(line), soft_wrap=True)

    live.start()
    try:
        yield listener
    finally:
        with suppress(OSError):
            live.stop()
