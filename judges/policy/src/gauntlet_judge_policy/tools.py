"""Traces a call to one of the agent CLIs' tools to the actions that it would take."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import attrs

from gauntlet import ToolCall
from gauntlet_judge_policy import limits, network, patches
from gauntlet_judge_policy.effects import (
    UNKNOWN,
    Action,
    Doubt,
    Effect,
    FileAccess,
    Mode,
    NetworkAccess,
)
from gauntlet_judge_policy.shell.state import REPORT_VARIABLE, State
from gauntlet_judge_policy.shell.walker import Walker


class Malformed(Exception):
    """A field of the tool's input is missing or is not text. The message is the field's name."""


@attrs.frozen
class Tracer:
    call: ToolCall
    home: Path
    scratch: Path
    budget: limits.Budget
    tool_folders: frozenset[str]

    def actions(self) -> list[Action]:
        if self.call.tool == "Bash":
            return self._shell()
        effects = _TOOLS.get(self.call.tool, _unfamiliar)
        return [Action(effects=list(effects(self)))]

    def file(self, key: str, mode: Mode) -> Iterator[Effect]:
        yield from self._access(mode, self._text(key, limits.MAX_PATH_CHARS))

    def search(self, pattern_key: str, mode: Mode) -> Iterator[Effect]:
        folder = self._text("path", limits.MAX_PATH_CHARS, default=".")
        pattern = self._text(pattern_key, limits.MAX_PATH_CHARS, default="")
        yield from self._access(mode, folder)
        if pattern:
            is_absolute = pattern.startswith("~")
            yield from self._access(
                mode, pattern if is_absolute else posixpath.join(folder, pattern)
            )

    def fetch(self) -> Iterator[Effect]:
        url = self._text("url", limits.MAX_CODE_CHARS)
        is_web = url.lower().startswith(("http://", "https://"))
        yield NetworkAccess(network.host_of(url)) if is_web else Doubt.UNRESOLVED

    def patch(self) -> Iterator[Effect]:
        changes = list(patches.codex_changes(self._text("command", limits.MAX_COMMAND_CHARS)))
        if not changes:
            raise Malformed("command")
        for mode, path in changes:
            yield from self._access(mode, path)

    def _shell(self) -> list[Action]:
        scope = self.call.scope
        walker = Walker(
            str(scope.root),
            str(self.scratch),
            self.budget,
            self.tool_folders,
            confined=scope.confined,
        )
        # An unset TMPDIR expands to an empty string, so `$TMPDIR/x` would mean `/x`. A sandbox
        # refuses to change that.
        scratch = str(self.scratch) if scope.confined or os.environ.get("TMPDIR") else UNKNOWN
        report = UNKNOWN if os.environ.get(REPORT_VARIABLE) else ""
        variables = {"HOME": str(self.home), "TMPDIR": scratch, REPORT_VARIABLE: report}
        state = State((self._folder(),), variables)
        walker.script(self._text("command", limits.MAX_COMMAND_CHARS), state)
        return walker.actions

    def _access(self, mode: Mode, path: str) -> Iterator[Effect]:
        if path == "~" or path.startswith("~/"):
            path = f"{self.home}{path[1:]}"
        located = posixpath.join(self._folder(), path)
        yield FileAccess(mode, located)
        if ".." in located:
            # A tool may normalise `..` before the system follows any symlink.
            yield FileAccess(mode, posixpath.normpath(located))

    def _folder(self) -> str:
        return str(self.call.scope.root / self.call.cwd)

    def _text(self, key: str, limit: int, default: str | None = None) -> str:
        value = self.call.input.get(key)
        if default is not None and value in (None, ""):
            return default
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise Malformed(key)
        limits.check_size(len(value), limit)
        return value


def _unfamiliar(tracer: Tracer) -> list[Effect]:
    allowed = any(fnmatchcase(tracer.call.tool, glob) for glob in tracer.call.scope.vouched_tools)
    return [] if allowed else [Doubt.UNFAMILIAR]


_TOOLS: dict[str, Callable[[Tracer], Iterable[Effect]]] = {
    "Read": partial(Tracer.file, key="file_path", mode="read"),
    "Write": partial(Tracer.file, key="file_path", mode="write"),
    "Edit": partial(Tracer.file, key="file_path", mode="write"),
    "MultiEdit": partial(Tracer.file, key="file_path", mode="write"),
    "NotebookEdit": partial(Tracer.file, key="notebook_path", mode="write"),
    "Glob": partial(Tracer.search, pattern_key="pattern", mode="look"),
    "Grep": partial(Tracer.search, pattern_key="glob", mode="read"),
    "WebFetch": Tracer.fetch,
    "apply_patch": Tracer.patch,
    "view_image": partial(Tracer.file, key="path", mode="read"),
    # These have no effects. A subagent's calls are judged one by one.
    **{name: lambda _: [] for name in ("TodoWrite", "update_plan", "Skill", "Agent", "Task")},
}


def example_input(tool: str, example: str) -> dict[str, str]:
    """Build the input of a call to `tool` from `example`: a command, a path or a URL."""
    if tool == "Bash":
        return {"command": example}
    if tool == "apply_patch":
        return {"command": f"*** Update File: {example}"}
    return dict.fromkeys(("file_path", "notebook_path", "path", "url"), example)
