"""The live line of a driving verb on a terminal: step, agent, tool call, time and spend."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from gauntlet import Run, ToolUse, events
from gauntlet_runs.progress import Listener, describe, tool_call
from gauntlet_runs.wording import duration, run_spend, step_name


class _Now:
    """Holds only text, as it is drawn from another thread than the one that drives."""

    def __init__(self) -> None:
        self._step, self._agent, self._call, self._spend = "preparing", "", "", ""
        self._since = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")

    def follow(self, run: Run, event: events.Event) -> None:
        match event:
            case events.StepStarted():
                self._step, self._agent, self._call = step_name(run.state.step(event.step)), "", ""
                self._since, self._spend = time.monotonic(), run_spend(run)
            case events.TurnStarted() if not event.by_judge:
                self._agent, self._call = event.agent, ""
            case events.AgentActed(activity=ToolUse(tool, tool_input)):
                self._call = tool_call(tool, tool_input)
            case events.TurnEnded():
                self._spend = run_spend(run)

    def __rich__(self) -> RenderableType:
        facts = (self._step, self._agent, duration(time.monotonic() - self._since), self._spend)
        self._spinner.text = Text(" · ".join(filter(None, facts)), style="bold")
        return Group(self._spinner, Text(f"  {self._call}", style="dim", no_wrap=True))


@contextmanager
def live_progress(*, err: bool) -> Iterator[Listener]:
    now, console = _Now(), Console(stderr=err)
    live = Live(now, console=console, transient=True, refresh_per_second=8)

    def listener(run: Run, event: events.Event) -> None:
        now.follow(run, event)
        if line := describe(run, event):
            with suppress(OSError):
                console.print(Text.from_ansi(line), soft_wrap=True)

    live.start()
    try:
        yield listener
    finally:
        with suppress(OSError):
            live.stop()
