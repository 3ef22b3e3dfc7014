"""Running a project's tests and reading their results, for the plugins that need to know them.

`running` has `run_tests` and its `SuiteRun`. `report` has a test's `Result`, and the `Report` in
which a test is looked up by name. `diagnosis` says why a command failed.
"""

from pathlib import PurePosixPath

import attrs

import gauntlet


def _inside_the_tree(_: object, __: object, pattern: str | None) -> None:
    path = PurePosixPath(pattern or "")
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"'junit_report' {pattern!r} must be a relative path with no '..'")
    if pattern and (not path.parts or any("**" in part and part != "**" for part in path.parts)):
        raise ValueError(f"'junit_report' {pattern!r} is no glob for files; try **/reports/*.xml")


@attrs.frozen(kw_only=True)
class ReportSettings:
    junit_report: str | None = attrs.field(default=None, validator=_inside_the_tree)


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return ReportSettings
