"""The commands that start, inspect, resume and close a run, and its `RUN.md` and `PR.md`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath

import attrs

import gauntlet

Fields = Callable[["gauntlet.Run", "gauntlet.Config"], Mapping[str, object]]
Lines = Callable[["gauntlet.Run", "gauntlet.Config"], Iterable[str]]
TestGuesser = Callable[[Path], Mapping[str, object] | None]
FileCheck = Callable[["gauntlet.Project"], Iterable["gauntlet.Check"]]
Wait = Callable[["gauntlet.Run", "gauntlet.Config", Callable[[str], None]], str | None]


def _validate_report_glob(_: object, __: object, pattern: str | None) -> None:
    path = PurePosixPath(pattern or "")
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"'junit_report' {pattern!r} must be a relative path with no '..'")
    if pattern and (not path.parts or any("**" in part and part != "**" for part in path.parts)):
        raise ValueError(f"'junit_report' {pattern!r} is no glob for files; try **/reports/*.xml")


@attrs.frozen(kw_only=True)
class ReportSettings:
    """Read by `gauntlet.test_results`, and declared here as every install has this plugin."""

    junit_report: str | None = attrs.field(default=None, validator=_validate_report_glob)


class _Hooks:
    @staticmethod
    @gauntlet.hookspec
    def gauntlet_test_guessers() -> Mapping[str, TestGuesser | str]:
        """Return functions that guess how to test a repository whose config does not say.

        Each gets the repository's root. It returns keys of the config, with at least
        `test_command`, or None if it has no guess. The first guess is used.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_status_fields() -> Mapping[str, Fields | str]:
        """Return functions, under any name, that add fields to `status --json`.

        Each gets the run and the config, and returns a mapping of fields. A list, such as `advice`
        or `next_actions`, is put in front of the existing one. Any other value replaces it.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_status_lines() -> Mapping[str, Lines | str]:
        """Return functions, under any name, that add lines to `status SLUG`, below its steps.

        Each gets the run and the config. Unlike `advice`, the lines go into no notification.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_file_checks() -> Mapping[str, FileCheck | str]:
        """Return functions, under any name, that check a plugin's own files for `validate`.

        Each gets the project and returns `Check`s. A `blocker` makes the command fail.
        """
        raise NotImplementedError

    @staticmethod
    @gauntlet.hookspec
    def gauntlet_waits() -> Mapping[str, Wait | str]:
        """Return functions that may wait for a parked run, after a command has driven it.

        Each gets the run, the config and a function that prints a line. It may block, and then
        return a note to resume the run. If it returns None, the run stays parked.
        """
        raise NotImplementedError


@gauntlet.hookimpl
def gauntlet_hookspecs() -> object:
    return _Hooks


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ReportSettings


@gauntlet.hookimpl
def gauntlet_documents() -> list[str]:
    return ["prd.md", "plan.md"]


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "run": ("gauntlet_runs.driving:run", "Start a run from a PRD."),
        "approve": ("gauntlet_runs.driving:approve", "Approve the gate at which a run waits."),
        "reject": ("gauntlet_runs.driving:reject", "Send the work at a gate back."),
        "resume": ("gauntlet_runs.driving:resume", "Continue a run that has stopped."),
        "rollback": ("gauntlet_runs.closing:rollback", "Go back to the end of a phase."),
        "abort": ("gauntlet_runs.closing:abort", "End a run permanently."),
        "finish": ("gauntlet_runs.closing:finish", "Merge a done run into its base branch."),
        "clean": ("gauntlet_runs.closing:clean", "Remove an ended run's worktree and branch."),
        "status": ("gauntlet_runs.status:status", "Show a run's status, and what to do next."),
        "logs": ("gauntlet_runs.logs:logs", "Show a step's transcripts or output."),
        "schema": ("gauntlet_runs.schema:schema", "Print a file's JSON Schema, for your editor."),
        "completion": ("gauntlet_runs.completion:completion", "Print a shell completion script."),
        "validate": ("gauntlet_runs.validate:validate", "Check the config, pipelines and evals."),
    }


@gauntlet.hookimpl
def gauntlet_event(
    run: gauntlet.Run, event: gauntlet.events.Event, config: gauntlet.Config
) -> None:
    from gauntlet_runs.views import refresh

    refresh(run, event, config)


@gauntlet.hookimpl
def gauntlet_drive(drive: gauntlet.Drive) -> AbstractContextManager[object]:
    from gauntlet_runs.pull_request import write_draft_when_done

    return write_draft_when_done(drive.run)
