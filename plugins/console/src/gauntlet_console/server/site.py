"""State that all requests share, and lookups that respond with 404 on failure."""

import threading
from pathlib import Path
from typing import Any, NoReturn, cast
from urllib.parse import urlencode

from flask import abort, current_app, redirect, request, url_for

from gauntlet import GauntletError, Project, Run, StepState
from gauntlet_console.evidence.run_list import RunList, read_run
from gauntlet_console.server.keys import Keys
from gauntlet_console.server.sessions import Sessions

# Each stream holds one of waitress's threads for as long as it is open.
_MAX_STREAMS = 4


class Site:
    def __init__(self, project: Project, keys: Keys) -> None:
        self.keys = keys
        self.sessions = Sessions(keys)
        self.root = project.root
        self.run_list = RunList()
        self.streams = threading.BoundedSemaphore(_MAX_STREAMS)
        self._project = project
        self._config_path = project.config.path
        self._config_mtime = self._read_config_mtime()

    @property
    def project(self) -> Project:
        """The project, reloaded if its config file has changed."""
        if (now := self._read_config_mtime()) != self._config_mtime:
            self._project, self._config_mtime = Project(self.root, self._project.plugins), now
        return self._project

    def _read_config_mtime(self) -> int | None:
        return self._config_path.stat().st_mtime_ns if self._config_path.exists() else None


def current_site() -> Site:
    return cast("Site", current_app.extensions["gauntlet"])


def open_run(slug: str) -> Run:
    """The slug's active run, or the one that the request's `run_id` names."""
    return read_run(current_site().root, find_run_folder(slug))


def find_run_folder(slug: str) -> Path:
    project, wanted = current_site().project, request.args.get("run_id")
    project.config  # noqa: B018 - report a broken config as such, not as 404
    try:
        folders = project.run_folders(slug)
    except GauntletError as error:
        abort(404, str(error))
    folder = next((each for each in folders if wanted in (None, each.name)), None)
    if not folders and request.blueprint != "api":
        _follow_joined_phase(project, slug)
    if folder is None:
        abort(404, f"{slug!r} has no such run." if folders else f"{slug!r} has no run.")
    return folder


def _follow_joined_phase(project: Project, slug: str) -> None:
    """Redirect a page of a phase that has joined its run to the same page of that run."""
    name, _, label = slug.rpartition(".")
    parent = project.find_run(name) if name in project.slugs() else None
    if parent and label in parent.state.joined:
        if request.method == "POST":
            abort(409, f"{label} has joined {name} since the page was loaded.")
        _redirect_to_same_page_of(name)


def follow_step(run: Run, name: str) -> StepState:
    """The step. If a phase that has not joined the run has started it, redirects to that phase."""
    step = find_step(run, name)
    phase = run.children().get(step.label or "")
    if phase and any(each.key == step.key and each.attempts for each in phase.state.steps):
        _redirect_to_same_page_of(phase.slug)
    return step


def _redirect_to_same_page_of(slug: str) -> NoReturn:
    values: dict[str, Any] = (request.view_args or {}) | {"slug": slug}
    query = urlencode([each for each in request.args.items() if each[0] != "run_id"])
    abort(redirect(f"{url_for(str(request.endpoint), **values)}?{query}".rstrip("?")))


def is_active(run: Run) -> bool:
    """Whether this is the slug's active run. Commands cannot act on earlier runs."""
    return current_site().project.run_folders(run.slug)[:1] == [run.folder]


def find_step(run: Run, name: str) -> StepState:
    return run.state.find_step(name) or abort(404, f"The run has no step {name!r}.")
