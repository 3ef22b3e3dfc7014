"""Starting the command that a person would type, and learning whether it was refused."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from flask import abort

from gauntlet import GauntletError, Project, Run, printable
from gauntlet.commands import DetachedCommand, launch_detached
from gauntlet.status import status_json
from gauntlet_console.server.address import console_folder
from gauntlet_console.server.site import is_active

# Well below what a system allows in one argument.
MAX_TEXT_BYTES = 60_000

_TAKE_A_FINGERPRINT = ("approve", "reject", "resume")


def log_of(project: Project, slug: str) -> Path:
    return console_folder(project) / "verbs" / f"{slug}.log"


def offered(project: Project, run: Run) -> dict[str, dict[str, Any]]:
    """The actions that `status` advertises, by label."""
    actions = status_json(run, project.config)["next_actions"]
    return {action["label"]: action for action in actions if action["kind"] != "observe"}


def act(
    project: Project, run: Run, label: str, text: str, seen: str | None, flags: Sequence[str] = ()
) -> DetachedCommand:
    """`text` is the notes or the response. `seen` is the fingerprint that the person was shown."""
    if not is_active(run):
        abort(409, f"{run.id} is an earlier run, to which nothing can be done.")
    action = offered(project, run).get(label)
    if seen is not None and seen != run.fingerprint():
        abort(409, "The run has changed since that page was shown. Look at it again first.")
    if action is None:
        abort(409, f"The run's state is {run.situation}, in which that cannot be done.")
    _, verb, *words = action["argv"]
    if action["required_inputs"]:
        if not text.strip():
            abort(400, "Say what should happen; the text is empty.")
        words[-1] += f"={_argument(text)}"
    elif label == "approve" and text.strip():
        words.append(f"--notes={_argument(text)}")
    if seen and verb in _TAKE_A_FINGERPRINT:
        words.append(f"--seen={seen}")
    decisions = len(run.state.decisions)

    def is_under_way(pid: int) -> bool:
        run.refresh()
        driver = run.state.driver
        decided = action["kind"] != "decide" or len(run.state.decisions) > decisions
        return driver is not None and driver.pid == pid and decided

    return _checked(
        launch_detached(
            project.root, [verb, *words, *flags], log_of(project, run.slug), is_under_way
        )
    )


def start(
    project: Project, slug: str, options: Mapping[str, str], flags: Sequence[str] = ()
) -> DetachedCommand:
    """`options` are those of `gauntlet run`; an empty one is left out."""
    try:
        earlier = project.run_folders(slug)
    except GauntletError as error:
        abort(400, str(error))
    words = [f"--{name}={_argument(value)}" for name, value in options.items() if value.strip()]

    def is_under_way(pid: int) -> bool:
        driver = project.run(slug).state.driver if project.run_folders(slug) != earlier else None
        return driver is not None and driver.pid == pid

    log = log_of(project, slug)
    return _checked(launch_detached(project.root, ["run", slug, *words, *flags], log, is_under_way))


def _argument(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        abort(413, f"The text is over {MAX_TEXT_BYTES:,} bytes. Shorten it, and try again.")
    return printable(text).strip()


def _checked(launched: DetachedCommand) -> DetachedCommand:
    """A drive that ends in a failed run was not refused: the run's page tells of that."""
    if launched.exit_code and not launched.last_line.startswith("run status:"):
        abort(409, launched.last_line.removeprefix("error: "))
    return launched
