"""Finds the files that a patch changes, in Codex's format or as a unified diff."""

import re
from collections.abc import Iterator

from gauntlet_judge_policy.effects import Mode

_CODEX_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to):(.*)")
_DIFF_HEADER = re.compile(r"(?:---|\+\+\+|rename from|rename to|copy to) ([^\t]+)")
_GIT_HEADER = re.compile(r"diff --git (\S+) (\S+)")


def codex_changes(patch: str) -> Iterator[tuple[Mode, str]]:
    for line in patch.split("\n"):
        if header := _CODEX_HEADER.match(line.strip()):
            yield "remove" if header[1] == "Delete File" else "write", header[2].strip()


def diff_changes(patch: str) -> Iterator[tuple[Mode, str]]:
    """Yield each name with and without its first folder, which the program may strip."""
    for line in patch.split("\n"):
        if header := _DIFF_HEADER.match(line) or _GIT_HEADER.match(line):
            for name in (name.strip().strip('"') for name in header.groups()):
                if name != "/dev/null":
                    yield from (("write", path) for path in (name, name.split("/", 1)[-1]))
