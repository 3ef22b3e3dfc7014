"""What all requests share."""

import threading
from typing import cast

from flask import abort, current_app, request

from gauntlet import GauntletError, Project, Run, StepState
from gauntlet_console.evidence.board import Board
from gauntlet_console.server.keys import Keys

# Each stream holds one of waitress's threads for as long as it is open.
_MOST_STREAMS = 4


class Site:
    def __init__(self, project: Project, keys: Keys) -> None:
        self.keys = keys
        self.root = project.root
        self.board = Board()
        self.streams = threading.BoundedSemaphore(_MOST_STREAMS)
        self._project = project
        self._config_path = project.config.path
        self._config_time = self._time_of_config()

    @property
    def project(self) -> Project:
        """With the config as it is now, like any verb."""
        if (now := self._time_of_config()) != self._config_time:
            self._project, self._config_time = Project(self.root, self._project.plugins), now
        return self._project

    def _time_of_config(self) -> int | None:
        return self._config_path.stat().st_mtime_ns if self._config_path.exists() else None


def current_site() -> Site:
    return cast("Site", current_app.extensions["gauntlet"])


def open_run(slug: str) -> Run:
    """The slug's active run, or the one that the request's `run_id` names."""
    project, wanted = current_site().project, request.args.get("run_id")
    project.config  # noqa: B018 - a broken config is no reason to say "not found"
    try:
        folders = project.run_folders(slug)
    except GauntletError as error:
        abort(404, str(error))
    folder = next((each for each in folders if wanted in (None, each.name)), None)
    if folder is None:
        abort(404, f"{slug!r} has no such run." if folders else f"{slug!r} has no run.")
    return Run(project.root, folder)


def is_active(run: Run) -> bool:
    """Verbs act on a slug's active run, so no other offers any."""
    return current_site().project.run_folders(run.slug)[:1] == [run.folder]


def find_step(run: Run, name: str) -> StepState:
    return run.state.find_step(name) or abort(404, f"The run has no step {name!r}.")
