"""Starts `gauntlet` commands for the console, and reports those that are refused."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from flask import abort

from gauntlet import GauntletError, Project, Run, printable
from gauntlet.commands import DetachedCommand, launch_detached
from gauntlet.status import situation_in_words, status_json
from gauntlet_console.evidence.gate import awaited_run
from gauntlet_console.server.address import console_folder
from gauntlet_console.server.site import is_active

# Well below the operating system's limit for one argument.
MAX_TEXT_BYTES = 60_000

_VERBS_WITH_SEEN = ("approve", "reject", "resume", "sync", "revise")
# These decide nothing about the work, so it does not matter if the run has moved on.
_STEERING = ("tell", "pause")
# A refusal names a state as `gauntlet status` does, and no page shows those names.
_STATE_NAME = re.compile(r"its state is (\w+)")


def log_of(project: Project, slug: str) -> Path:
    return console_folder(project) / "verbs" / f"{slug}.log"


def log_end(project: Project, slug: str) -> int:
    """Where the output of the next command will start."""
    _earlier_runs(project, slug)
    log = log_of(project, slug)
    return log.stat().st_size if log.exists() else 0


def offered(project: Project, run: Run, *, optional: bool = False) -> dict[str, dict[str, Any]]:
    """The actions that `status` offers for this run, by label."""
    status = status_json(run, project.config)
    actions = [*status["next_actions"], *(status["optional_actions"] if optional else [])]
    return {action["label"]: action for action in actions if action["kind"] != "observe"}


def act(
    project: Project, run: Run, label: str, text: str, seen: str | None, flags: Sequence[str] = ()
) -> DetachedCommand:
    """Start the action `label`.

    `text` is the notes or the response, and `seen` is the fingerprint that the user saw.
    """
    if not is_active(run):
        abort(409, f"{run.id} is an earlier run, so it cannot be changed.")
    action = offered(project, run, optional=True).get(label)
    if seen is not None and label not in _STEERING and seen != run.fingerprint():
        abort(409, "The run has changed since the page was loaded. Reload it first.")
    if action is None:
        abort(409, f"That is not possible now: the run is {situation_in_words(run.situation)}.")
    _, verb, *arguments = action["argv"]
    if action["required_inputs"]:
        if not text.strip():
            abort(400, "The text is empty. Say what should happen.")
        flag = arguments.pop()
        arguments += [flag, _argument(text)] if flag == "--" else [f"{flag}={_argument(text)}"]
    elif label in ("approve", "accept_artifacts") and text.strip():
        arguments.append(f"--notes={_argument(text)}")
    if seen and verb in _VERBS_WITH_SEEN:
        arguments.append(f"--seen={seen}")
    decides = action["kind"] == "decide"
    # Only at its end does `publish` know whether the forge has taken the work.
    has_started = _wait_for_exit if verb == "publish" else _start_check(run, decides=decides)
    return _abort_if_refused(
        launch_detached(
            project.root, [verb, *arguments, *flags], log_of(project, run.slug), has_started
        )
    )


def start(
    project: Project, slug: str, options: Mapping[str, str], flags: Sequence[str] = ()
) -> DetachedCommand:
    """Start `gauntlet run` with these `options`. Empty options are omitted."""
    earlier = _earlier_runs(project, slug)
    arguments = [f"--{name}={_argument(value)}" for name, value in options.items() if value.strip()]

    def has_started(pid: int) -> bool:
        driver = project.run(slug).state.driver if project.run_folders(slug) != earlier else None
        return driver is not None and driver.pid == pid

    log = log_of(project, slug)
    return _abort_if_refused(
        launch_detached(project.root, ["run", slug, *arguments, *flags], log, has_started)
    )


def import_plan(project: Project, slug: str, path: str) -> None:
    """Write the slug's PRD and plan from a plan that another tool made."""
    _earlier_runs(project, slug)
    arguments = ["new", slug, f"--from={_argument(path)}"]
    _abort_if_refused(
        launch_detached(project.root, arguments, log_of(project, slug), _wait_for_exit)
    )


def _earlier_runs(project: Project, slug: str) -> list[Path]:
    """Responds with 400 if `slug` is not a valid slug."""
    try:
        return project.run_folders(slug)
    except GauntletError as error:
        abort(400, str(error))


def _wait_for_exit(_pid: int) -> bool:
    return False


def _start_check(run: Run, *, decides: bool) -> Callable[[int], bool]:
    """Return a test of whether the process with a pid has begun to act on the run."""
    subject = awaited_run(run) if decides else run
    parent, decisions = subject.parent(), len(subject.state.decisions)

    def drives(each: Run, pid: int) -> bool:
        # A child's record goes when it joins its parent.
        with suppress(FileNotFoundError):
            each.refresh()
        return each.state.driver is not None and each.state.driver.pid == pid

    def has_started(pid: int) -> bool:
        if parent and drives(parent, pid):
            return True
        return drives(subject, pid) and (not decides or len(subject.state.decisions) > decisions)

    return has_started


def _argument(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        abort(413, f"The text is over {MAX_TEXT_BYTES:,} bytes. Shorten it, and try again.")
    return printable(text).strip()


def _abort_if_refused(launched: DetachedCommand) -> DetachedCommand:
    """Respond with 409 if the command was refused. A run that fails later is not a refusal."""
    if launched.exit_code and not launched.last_line.startswith("run status:"):
        reason = launched.last_line.removeprefix("error: ")
        abort(409, _STATE_NAME.sub(lambda name: f"it is {situation_in_words(name[1])}", reason))
    return launched
