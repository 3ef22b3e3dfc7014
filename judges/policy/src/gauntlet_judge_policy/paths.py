"""Resolves paths and globs to real paths. The paths do not need to exist."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from gauntlet_judge_policy.effects import ANY_DEPTH
from gauntlet_judge_policy.limits import Budget

Parts = tuple[str, ...]

_GLOB = re.compile(r"[*?[]")
_MAX_LINKS = 40
_MAX_ENTRIES = 2_000
# Links in these folders resolve differently for each process.
_PER_PROCESS = (("dev",), ("proc",))


def split(path: str) -> Parts:
    return tuple(part for part in path.split("/") if part not in {"", "."})


def join(parts: Parts) -> str:
    return "/" + "/".join(parts)


def within(path: Parts, folder: Parts) -> bool:
    return path[: len(folder)] == folder


def casefolded(path: Parts) -> Parts:
    """Return `path` in the form that a case-insensitive file system compares."""
    return tuple(map(str.casefold, path))


def searched_folder(path: Parts) -> Parts:
    """The part of `path` before any `**`."""
    return path[: path.index(ANY_DEPTH)] if ANY_DEPTH in path else path


def is_glob(text: str) -> bool:
    return bool(_GLOB.search(text))


def matches(name: str, pattern: str) -> bool:
    """Whether the shell would expand `pattern` to `name`."""
    if name.startswith(".") and not pattern.startswith("."):
        return False
    if "[:" in pattern:
        return True
    return name == pattern or (is_glob(pattern) and fnmatchcase(name, pattern.replace("[^", "[!")))


class Resolver:
    """Follows the symlinks on disk, and those that the tool call itself would make."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._links: dict[Parts, str | None] = {}

    def add_link(self, path: str, target: str) -> None:
        self._links[self.resolve(path, follow=False)] = target

    def resolve(self, path: str, *, follow: bool = True) -> Parts:
        """Return the real path. Unless `follow` is set, a symlink at its end is not resolved."""
        pending, hops = list(reversed(split(path))), 0
        follow = follow or path.endswith(("/", "/."))
        self._budget.spend(1 + len(pending) // 8 + len(pending) ** 2 // 2_000)
        resolved: Parts = ()
        while pending:
            part = pending.pop()
            step = resolved[:-1] if part == ".." else (*resolved, part)
            target = self._target(step) if (pending or follow) and hops < _MAX_LINKS else None
            if target is None or part == "..":
                resolved = step
            else:
                hops += 1
                resolved = () if target.startswith("/") else resolved
                pending += reversed(split(target))
        return resolved

    def expand(
        self, path: str, sensitive_paths: Iterable[Parts], *, follow: bool
    ) -> Iterator[Parts]:
        """Yield the real `path`. For a glob, also yield the matching sensitive paths and links."""
        pattern = self.resolve(path, follow=follow)
        yield pattern
        if not is_glob(path):
            return
        self._budget.spend(1 + len(path) // 20)
        for sensitive in sensitive_paths:
            if all(map(matches, sensitive, pattern)):
                yield sensitive[: len(pattern)] + pattern[len(sensitive) :]
        for match in self._on_disk(split(path)):
            yield self.resolve(join(match), follow=follow or path.endswith("/"))

    def _on_disk(self, pattern: Parts) -> list[Parts]:
        """Return only the matches that go through a symlink. The pattern covers the others."""
        found: list[tuple[Parts, bool]] = [((), False)]
        for part in pattern:
            if part == ANY_DEPTH or not is_glob(part):
                found = [((*folder, part), linked) for folder, linked in found]
                continue
            entries = (
                ((*folder, entry.name), linked or entry.is_symlink())
                for folder, linked in found
                for entry in _entries(folder)
                if matches(entry.name, part)
            )
            found = list(islice(entries, _MAX_ENTRIES))
            self._budget.spend(len(found) // 20)
        return [path for path, linked in found if linked]

    def _target(self, path: Parts) -> str | None:
        if path not in self._links:
            try:
                is_shared = path[:1] not in _PER_PROCESS
                self._links[path] = os.readlink(join(path)) if is_shared else None  # noqa: PTH115
            except (OSError, ValueError):
                self._links[path] = None
        return self._links[path]


def names_a_folder(path: Parts) -> bool:
    """Whether `path`, whose last part may be a glob, is a folder on disk."""
    if not is_glob(path[-1]):
        return os.path.isdir(join(path))  # noqa: PTH112
    return any(matches(entry.name, path[-1]) and entry.is_dir() for entry in _entries(path[:-1]))


def _entries(folder: Parts) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(join(folder)) as entries:
            return list(islice(entries, _MAX_ENTRIES))
    except (OSError, ValueError):
        return []
