"""The tools of a scripted agent. They have the same names and inputs as Claude Code's."""

import re
from collections.abc import Callable
from typing import Literal

import attrs

from gauntlet import GauntletError, Policy, ToolResult, ToolUse, Turn, read_text


def _bash(turn: Turn, command: str) -> ToolResult:
    commits = turn.access == "write" and bool(re.search(r"\bgit\b", command))
    result = turn.spawn(command, policy=Policy(writable=(turn.cwd,), commits=commits))
    return ToolResult("\n".join(result.tail), failed=result.exit_code != 0)


def _read(turn: Turn, file_path: str) -> ToolResult:
    return ToolResult(read_text(turn.cwd / file_path))


def _write(turn: Turn, file_path: str, content: str) -> ToolResult:
    path = turn.cwd / file_path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return ToolResult(f"wrote {file_path}")


def _edit(turn: Turn, file_path: str, old_string: str, new_string: str) -> ToolResult:
    text = read_text(turn.cwd / file_path)
    if text.count(old_string) != 1:
        return ToolResult(f"old_string must occur exactly once in {file_path}", failed=True)
    return _write(turn, file_path, text.replace(old_string, new_string))


_TOOLS: dict[str, tuple[Callable[..., ToolResult], set[str]]] = {
    "bash": (_bash, {"command"}),
    "read": (_read, {"file_path"}),
    "write": (_write, {"file_path", "content"}),
    "edit": (_edit, {"file_path", "old_string", "new_string"}),
}


@attrs.frozen(kw_only=True)
class ScriptedCall:
    tool: Literal["bash", "read", "write", "edit"]
    input: dict[str, str]

    def __attrs_post_init__(self) -> None:
        _, keys = _TOOLS[self.tool]
        if self.input.keys() != keys:
            raise ValueError(f"'input' must have exactly these keys: {', '.join(sorted(keys))}")

    def run(self, turn: Turn) -> None:
        name, (run, _) = self.tool.title(), _TOOLS[self.tool]
        turn.emit(ToolUse(name, dict(self.input)))
        if turn.gate and not turn.gate.decide(name, self.input).allow:
            return
        try:
            turn.emit(run(turn, **self.input))
        except (OSError, GauntletError) as error:
            turn.emit(ToolResult(str(error), failed=True))
