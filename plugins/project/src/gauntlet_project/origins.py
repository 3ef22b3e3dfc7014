"""Records the files that Gauntlet generated, to tell edited files from outdated ones."""

import json
from pathlib import Path
from typing import Literal

import attrs
from attrs.validators import in_, optional

from gauntlet import Project, YamlNode, digest, read_text, unstructure, write_text
from gauntlet_project.guess import Tests
from gauntlet_project.profiles import AGENT_SETS

ORIGINS_FILE = ".gauntlet/origins.json"

Outcome = Literal["wrote", "refreshed", "unchanged", "kept"]


@attrs.define(kw_only=True)
class Record:
    """The content of `origins.json`. `files` maps each path to the hash of its generated text.

    `cast` (the agent set) and `tests` are the inputs of the config, so that every machine generates
    the same one.
    """

    cast: str | None = attrs.field(default=None, validator=optional(in_(list(AGENT_SETS))))
    tests: Tests | None = None
    files: dict[str, str] = attrs.Factory(dict)


class Origins:
    def __init__(self, project: Project) -> None:
        self._root = project.root
        self.path = project.root / ORIGINS_FILE
        self.record = YamlNode.load(self.path).read(Record) if self.path.exists() else Record()

    def of(self, path: Path) -> str | None:
        return self.record.files.get(self._name(path))

    def is_unedited(self, path: Path) -> bool:
        return path.is_file() and digest(read_text(path)) == self.of(path)

    def offer(self, path: Path, text: str) -> Outcome:
        """Write `text` to `path`, unless the user has edited that file. Return what happened."""
        outcome: Outcome = "wrote"
        if path.exists() or path.is_symlink():
            if path.is_file() and read_text(path) == text:
                outcome = "unchanged"
            elif self.is_unedited(path) and not path.is_symlink():
                outcome = "refreshed"
            else:
                return "kept"
        if outcome != "unchanged":
            write_text(path, text)
        self.note(path, text)
        return outcome

    def note(self, path: Path, text: str) -> None:
        """Record that the file is based on this text."""
        write_text(self.path, self.add(path, text))

    def add(self, path: Path, text: str) -> str:
        """Add the file to the record in memory, and return the record's new text."""
        self.record.files[self._name(path)] = digest(text)
        stored = json.dumps(unstructure(self.record), indent=2, sort_keys=True, ensure_ascii=False)
        return stored + "\n"

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()


def record_origin(project: Project, path: Path, text: str) -> dict[Path, str]:
    origins = Origins(project)
    return {origins.path: origins.add(path, text)}
