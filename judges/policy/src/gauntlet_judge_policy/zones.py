"""Divides the file system into zones, according to a scope."""

import os
import re
from collections.abc import Iterable
from enum import Enum, auto
from fnmatch import fnmatchcase, translate
from pathlib import Path

from gauntlet import Scope
from gauntlet_judge_policy import knowledge, paths
from gauntlet_judge_policy.limits import Budget
from gauntlet_judge_policy.paths import Parts

_KNOWN = {kind: text.split() for kind, text in knowledge.load("places").items()}
_DEVICE, _PRIVATE_NAME, _KEY_NAME, _EXAMPLE_NAME = (
    re.compile("|".join(map(translate, _KNOWN[kind])))
    for kind in ("devices", "private_names", "key_names", "example_names")
)
_CONTROLS, _HOOKS = ([paths.split(path) for path in _KNOWN[kind]] for kind in ("controls", "hooks"))
_CONTROL_ROOTS = {path[0] for path in (*_CONTROLS, *_HOOKS)}


class Zone(Enum):
    TREE = auto()
    PROTECTED = auto()
    CONTROL = auto()  # Files in the tree that configure git or an agent CLI.
    HOOK = auto()
    SCRATCH = auto()
    DEVICE = auto()
    READABLE = auto()
    CREDENTIAL = auto()
    OUTSIDE = auto()


class ZoneMap:
    def __init__(self, scope: Scope, home: Path, scratch: Iterable[Path]) -> None:
        self.root = paths.split(str(scope.root.resolve()))
        protected = [path for path in _real_and_link_paths(scope.protected) if path != self.root]
        readable = [
            path
            for path in _real_and_link_paths(scope.readable)
            if not paths.within(path, self.root)
        ]
        self._writable = [
            path for path in _real_and_link_paths(scope.writable) if path not in protected
        ]
        self._credentials = _real_and_link_paths(_known("credentials", home))
        homes, scratches = _real_and_link_paths([home]), _real_and_link_paths(scratch)
        # If a path is in two of these lists, the later one wins.
        claims = [
            (Zone.READABLE, _real_and_link_paths(_known("public", home))),
            (Zone.SCRATCH, scratches),
            (Zone.OUTSIDE, homes),
            (Zone.CREDENTIAL, self._credentials),
            (Zone.READABLE, readable),
            (Zone.PROTECTED, protected),
            (Zone.TREE, [self.root, *self._writable]),
        ]
        self._zones = {path: zone for zone, claimed in claims for path in claimed}
        self._strict_zones = {
            paths.casefolded(path): zone
            for path, zone in self._zones.items()
            if zone in {Zone.PROTECTED, Zone.CREDENTIAL}
        }
        self._scratches = scratches
        self._repositories = [self.root, *protected]
        guarded = [*protected, *(self.root + control for control in _CONTROLS), *homes, *scratches]
        self._guarded = [paths.casefolded(path) for path in guarded]
        # Leave out hook files that are not hidden, because every `*` would match them.
        hooks = (self.root + hook for hook in _HOOKS if hook[0].startswith("."))
        self.sensitive_paths = [*guarded, *hooks, *self._credentials]

    def zone(self, path: Parts) -> Zone:
        """Return the zone of the nearest enclosing path that has one."""
        if path[:1] == ("dev",) and _DEVICE.match(paths.join(path)):
            return Zone.DEVICE
        lower, zone = paths.casefolded(path), Zone.OUTSIDE
        for length in range(len(path), -1, -1):
            if claim := self._zones.get(path[:length]) or self._strict_zones.get(lower[:length]):
                zone = claim
                break
        if zone is Zone.TREE:
            return _zone_in_tree(lower[len(self.root) :])
        return Zone.CREDENTIAL if zone is Zone.OUTSIDE and has_key_name(path) else zone

    def is_private(self, path: Parts) -> bool:
        """Whether reading `path`, or all below it, may reveal secrets such as a `.env` file."""
        name = path[-1].casefold() if path else ""
        if _PRIVATE_NAME.match(name) and not _EXAMPLE_NAME.match(name):
            return True
        if paths.within(path, self.root):
            return False
        folder = paths.searched_folder(path)
        if any(paths.within(secret, folder) for secret in self._credentials):
            return True
        return has_key_name(path) and self.zone(path) in {Zone.PROTECTED, Zone.READABLE}

    def is_neighbour(self, path: Parts) -> bool:
        """Whether `path` is in a temp folder's subfolder that also holds the repository.

        Somebody keeps their work in that subfolder, so what is in it is not the agent's scratch.
        """
        top = self._top_of_scratch(path)
        return top is not None and any(paths.within(each, top) for each in self._repositories)

    def may_be_neighbour(self, path: Parts) -> bool:
        """Whether `path` is in a folder that exists beside a repository at the top of temp."""
        top = self._top_of_scratch(path)
        if top is None or not any(each[:-1] == top[:-1] for each in self._repositories):
            return False
        return paths.names_a_folder(top)

    def is_neighbours_file(self, path: Parts) -> bool:
        """Whether `path` exists, or may exist, inside a folder beside the repository."""
        if not self.is_neighbour(path):
            return False
        is_loose = any(paths.within(each, path[:-1]) for each in self._repositories)
        text = paths.join(path)
        return not is_loose and (paths.is_glob(text) or os.path.lexists(text))

    def _top_of_scratch(self, path: Parts) -> Parts | None:
        """The entry of the nearest temp folder that `path` is in, if `path` counts as temp."""
        folders = [each for each in self._scratches if paths.within(path[:-1], each)]
        if not folders or self.zone(path) is not Zone.SCRATCH:
            return None
        return path[: max(map(len, folders)) + 1]

    def is_parent_of_writable(self, folder: Parts) -> bool:
        """Whether the agent may have to create `folder` in order to write a document."""
        is_inside = paths.within(folder, self.root)
        return is_inside and any(paths.within(path, folder) for path in self._writable)

    def names_all_source(self, path: Parts) -> bool:
        """Whether `path` is a source folder, all its contents, or all code in one language."""
        if not paths.within(path, self.root):
            return False
        match [part for part in path[len(self.root) :] if part.strip("*?")]:
            case [name]:
                return name in _KNOWN["source_folders"] or name in _KNOWN["source_names"]
            case [folder, name]:
                return folder in _KNOWN["source_folders"] and name in _KNOWN["source_names"]
        return False

    def guarded_within(self, folder: Parts) -> list[Parts]:
        """Return the guarded paths inside `folder`."""
        lower = paths.casefolded(folder)
        return [path for path in self._guarded if paths.within(path, lower)]

    def may_find_guarded(self, folder: Parts, pattern: str) -> bool:
        """Whether a search below `folder` for names like `pattern` may find a guarded path."""
        guarded = self.guarded_within(folder)
        names = {name for path in guarded for name in path[len(folder) - 1 :]}
        return bool(guarded) and any(
            fnmatchcase(name.casefold(), pattern.casefold())
            for name in (*names, *_KNOWN["guarded_names"])
        )


def has_key_name(path: Parts) -> bool:
    lower = paths.casefolded(path)
    return any(map(_KEY_NAME.match, lower[-1:])) or any(x in lower for x in _KNOWN["key_folders"])


def _known(kind: str, home: Path) -> list[Path]:
    return [home / path.removeprefix("~/") for path in _KNOWN[kind]]


def _real_and_link_paths(named: Iterable[Path]) -> list[Parts]:
    """Return the real path of each, and for a symlink also the path of the link itself."""
    resolver = paths.Resolver(Budget())
    forms = (
        resolver.resolve(str(path), follow=follow) for path in named for follow in (True, False)
    )
    return list(dict.fromkeys(forms))


def _zone_in_tree(relative: Parts) -> Zone:
    def is_in(folder: Parts) -> bool:
        return len(relative) >= len(folder) and all(map(fnmatchcase, relative, folder))

    if ".git" in relative:
        return Zone.CONTROL
    if not relative or relative[0] not in _CONTROL_ROOTS:
        return Zone.TREE
    if any(map(is_in, _CONTROLS)):
        return Zone.CONTROL
    return Zone.HOOK if any(map(is_in, _HOOKS)) else Zone.TREE
