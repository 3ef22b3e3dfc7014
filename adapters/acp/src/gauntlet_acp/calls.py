"""A tool call as the agent describes it, piece by piece, and as the judge knows such a call."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs
from acp import schema

from gauntlet_acp.spec import Dialect

_WRITES = ("edit", "delete", "move")
_PATH_KEYS = ("file_path", "filePath", "path", "paths")
_FOLDER_IN_PROSE = re.compile(r"\[in ([^]]*)\][^]]*|\[current working directory .*", re.DOTALL)
_SEARCH_IN_PROSE = re.compile(r"'(?P<pattern>.*)'( in (?P<glob>.+?))?( within (?P<path>.+))?")


@attrs.frozen
class JudgedCall:
    """A call in the judge's terms, which are those of Claude Code. `folder` may be relative."""

    tool: str
    input: dict[str, Any]
    folder: Path = Path()


@attrs.define
class ToolCall:
    """All that the agent has said about one call. `name` is its tool's, if the agent gave that."""

    id: str
    name: str | None = None
    first_title: str | None = None
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    input: dict[str, Any] = attrs.Factory(dict)
    locations: list[str] = attrs.Factory(list)
    changes: dict[str, str] = attrs.Factory(dict)
    text: str = ""
    meta: dict[str, Any] = attrs.Factory(dict)

    def merge(self, update: schema.ToolCall | schema.ToolCallUpdate, *, asks: bool = False) -> None:
        """A request that `asks` describes the permission, so it only adds to what is known."""
        self.meta |= update.field_meta or {}
        self.name = self.name or update.name or self.meta.get("toolName")
        self.first_title = self.first_title or update.title
        self.title = update.title or self.title
        if update.kind and self.kind == "other":
            self.kind = update.kind
        if isinstance(update.raw_input, dict):
            self.input = self.input | update.raw_input
        if update.status and not asks:
            self.status = update.status
        if update.locations and not (asks and self.locations and self.kind not in _WRITES):
            self.locations = [location.path for location in update.locations]
        texts = []
        for item in update.content or ():
            if isinstance(item, schema.FileEditToolCallContent):
                self.changes[item.path] = item.new_text
            elif isinstance(item, schema.ContentToolCallContent):
                texts.append(getattr(item.content, "text", f"[{item.content.type}]"))
        if update.content is not None or (not asks and self.status in ("completed", "failed")):
            self.text = "\n".join(texts) or _raw_text(update.raw_output)

    def for_judge(self, dialect: Dialect, servers: Collection[str]) -> JudgedCall:
        """A call that fits none of the judge's tools gets a name that no rule allows."""
        if tool := self._server_tool(servers):
            return JudgedCall(tool, self.input or {"description": self.text})
        known = None
        if self.kind == "execute":
            known = self._command(dialect)
        elif self.kind in _WRITES:
            known = self._change()
        elif self.kind in ("read", "search"):
            known = self._read(dialect)
        elif self.kind == "fetch" and "url" in self.input:
            known = JudgedCall("WebFetch", {"url": self.input["url"]})
        described = {"title": self.title, "input": self.input, "details": self.text}
        return known or JudgedCall(f"acp:{self.name or self.kind}", described)

    def _server_tool(self, servers: Collection[str]) -> str | None:
        match self.meta:
            case {"gemini-cli": {"mcp": {"server_name": server, "tool_name": tool}}}:
                return f"mcp__{server}__{tool}"
        # The model may choose the title of a call to one of the agent's own tools.
        name = self.name or (self.first_title if self.kind == "other" else None) or ""
        for server in sorted(servers, key=len, reverse=True):
            spellings = f"{server}|{server.replace('-', '_')}"
            if found := re.fullmatch(rf"(?:mcp__)?(?:{spellings})(?:__|[_/-])([\w.-]+)", name):
                return f"mcp__{server}__{found[1]}"
        return None

    def _command(self, dialect: Dialect) -> JudgedCall | None:
        command, folder = self.input.get("command"), self.input.get(dialect.folder_key)
        if dialect.input_in_prose:
            found = _FOLDER_IN_PROSE.fullmatch(self.text)
            command, folder = (self.title, found[1]) if found else (None, None)
        if isinstance(command, list):
            command = shlex.join(map(str, command))
        if not isinstance(command, str):
            return None
        return JudgedCall("Bash", {"command": command}, Path(str(folder or "")))

    def _change(self) -> JudgedCall | None:
        paths = list(dict.fromkeys([*self.changes, *self.locations] or self._named_paths()))
        patch = self.input.get("patchText")
        if len(paths) == 1 and self.kind == "edit" and not patch:
            content = {"content": self.changes[paths[0]]} if self.changes else {}
            return JudgedCall("Write", {"file_path": paths[0], **content})
        verb = "Delete" if self.kind == "delete" else "Update"
        lines = [*(f"*** {verb} File: {path}" for path in paths), *([str(patch)] if patch else [])]
        return JudgedCall("apply_patch", {"command": "\n".join(lines)}) if lines else None

    def _read(self, dialect: Dialect) -> JudgedCall | None:
        given, name = self.input, self.name or self.first_title
        if dialect.input_in_prose and self.kind == "search":
            found, name = _SEARCH_IN_PROSE.fullmatch(self.title), self.id.partition("__")[0]
            given = found.groupdict() if found else {"pattern": "*", "path": self.title}
            name = "glob" if name == "list_directory" else name
        paths = list(dict.fromkeys(self.locations or self._named_paths(given)))
        if len(paths) > 1:
            return None
        if "pattern" not in given:
            return JudgedCall("Read", {"file_path": paths[0]}) if paths else None
        search = {"pattern": given["pattern"], "path": paths[0] if paths else "."}
        if glob := given.get("glob") or given.get("include"):
            search["glob"] = glob
        return JudgedCall("Glob" if name == "glob" else "Grep", search)

    def _named_paths(self, given: dict[str, Any] | None = None) -> list[str]:
        values = filter(None, map((given or self.input).get, _PATH_KEYS))
        return [str(path) for it in values for path in (it if isinstance(it, list) else [it])]


def _raw_text(output: object) -> str:
    if isinstance(output, dict):
        output = next(filter(None, map(output.get, ("output", "content", "message", "error"))), "")
    return output if isinstance(output, str) else ""
