"""Helpers for a plugin's own commands: options, progress output, and driving a run."""

from gauntlet.commands._detached import DetachedCommand, launch_detached
from gauntlet.commands._drive import drive_run
from gauntlet.commands._options import (
    no_judge_option,
    open_console,
    seen_option,
    slug_argument,
    watch_options,
)
from gauntlet.commands._progress import echo, print_event, show_progress

__all__ = [
    "DetachedCommand",
    "drive_run",
    "echo",
    "launch_detached",
    "no_judge_option",
    "open_console",
    "print_event",
    "seen_option",
    "show_progress",
    "slug_argument",
    "watch_options",
]
