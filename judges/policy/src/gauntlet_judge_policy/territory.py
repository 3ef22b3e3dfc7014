"""The zones into which a scope divides the file system."""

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
_STEERING_TOPS = {path[0] for path in (*_CONTROLS, *_HOOKS)}


class Zone(Enum):
    TREE = auto()
    PROTECTED = auto()
    CONTROL = auto()  # What steers git or an agent's CLI, inside the tree.
    HOOK = auto()
    SCRATCH = auto()
    DEVICE = auto()
    READABLE = auto()
    CREDENTIAL = auto()
    OUTSIDE = auto()


class Territory:
    def __init__(self, scope: Scope, home: Path, scratch: Iterable[Path]) -> None:
        self.root = paths.split(str(scope.root.resolve()))
        protected = [path for path in _forms(scope.protected) if path != self.root]
        readable = [path for path in _forms(scope.readable) if not paths.within(path, self.root)]
        self._writable = [path for path in _forms(scope.writable) if path not in protected]
        self._credentials = _forms(_known("credentials", home))
        homes, scratches = _forms([home]), _forms(scratch)
        # Of two claims on the same path, the later one holds.
        claims = [
            (Zone.READABLE, _forms(_known("public", home))),
            (Zone.SCRATCH, scratches),
            (Zone.OUTSIDE, homes),
            (Zone.CREDENTIAL, self._credentials),
            (Zone.READABLE, readable),
            (Zone.PROTECTED, protected),
            (Zone.TREE, [self.root, *self._writable]),
        ]
        self._zones = {path: zone for zone, claimed in claims for path in claimed}
        self._strict_zones = {
            paths.folded(path): zone
            for path, zone in self._zones.items()
            if zone in {Zone.PROTECTED, Zone.CREDENTIAL}
        }
        guarded = [*protected, *(self.root + control for control in _CONTROLS), *homes, *scratches]
        self._guarded = [paths.folded(path) for path in guarded]
        # Every `*` would match a hook's file that is not hidden.
        hooks = (self.root + hook for hook in _HOOKS if hook[0].startswith("."))
        self.landmarks = [*guarded, *hooks, *self._credentials]

    def zone(self, path: Parts) -> Zone:
        """The zone of the innermost claim on `path`."""
        if path[:1] == ("dev",) and _DEVICE.match(paths.join(path)):
            return Zone.DEVICE
        lower, zone = paths.folded(path), Zone.OUTSIDE
        for length in range(len(path), -1, -1):
            if claim := self._zones.get(path[:length]) or self._strict_zones.get(lower[:length]):
                zone = claim
                break
        if zone is Zone.TREE:
            return _zone_in_tree(lower[len(self.root) :])
        return Zone.CREDENTIAL if zone is Zone.OUTSIDE and has_key_name(path) else zone

    def is_private(self, path: Parts) -> bool:
        """Whether reading `path`, or all below it, may turn up secrets such as a `.env` file."""
        name = path[-1].casefold() if path else ""
        if _PRIVATE_NAME.match(name) and not _EXAMPLE_NAME.match(name):
            return True
        if paths.within(path, self.root):
            return False
        folder = paths.searched_folder(path)
        if any(paths.within(secret, folder) for secret in self._credentials):
            return True
        return has_key_name(path) and self.zone(path) in {Zone.PROTECTED, Zone.READABLE}

    def leads_to_writable(self, folder: Parts) -> bool:
        """Whether the agent may have to make `folder` in order to write a document."""
        is_inside = paths.within(folder, self.root)
        return is_inside and any(paths.within(path, folder) for path in self._writable)

    def names_all_source(self, path: Parts) -> bool:
        """Whether it is a source folder, all that one holds, or all code in one language."""
        if not paths.within(path, self.root):
            return False
        match [part for part in path[len(self.root) :] if part.strip("*?")]:
            case [name]:
                return name in _KNOWN["source_folders"] or name in _KNOWN["source_names"]
            case [folder, name]:
                return folder in _KNOWN["source_folders"] and name in _KNOWN["source_names"]
        return False

    def guarded_within(self, folder: Parts) -> list[Parts]:
        """What would go along with `folder` and must not."""
        lower = paths.folded(folder)
        return [path for path in self._guarded if paths.within(path, lower)]

    def may_find_guarded(self, folder: Parts, pattern: str) -> bool:
        """Whether a search below `folder` for names like `pattern` may turn up a guarded path."""
        guarded = self.guarded_within(folder)
        names = {name for path in guarded for name in path[len(folder) - 1 :]}
        return bool(guarded) and any(
            fnmatchcase(name.casefold(), pattern.casefold())
            for name in (*names, *_KNOWN["guarded_names"])
        )


def has_key_name(path: Parts) -> bool:
    lower = paths.folded(path)
    return any(map(_KEY_NAME.match, lower[-1:])) or any(x in lower for x in _KNOWN["key_folders"])


def _known(kind: str, home: Path) -> list[Path]:
    return [home / path.removeprefix("~/") for path in _KNOWN[kind]]


def _forms(named: Iterable[Path]) -> list[Parts]:
    """Each path as it really is and, if it is a symlink, as the link itself."""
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
    if not relative or relative[0] not in _STEERING_TOPS:
        return Zone.TREE
    if any(map(is_in, _CONTROLS)):
        return Zone.CONTROL
    return Zone.HOOK if any(map(is_in, _HOOKS)) else Zone.TREE
