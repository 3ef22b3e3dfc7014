"""The zones into which a scope divides the file system."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from fnmatch import fnmatchcase, translate
from pathlib import Path

from gauntlet import Scope
from gauntlet_judge_policy import knowledge, paths
from gauntlet_judge_policy.paths import Parts

_KNOWN = {kind: text.split() for kind, text in knowledge.load("places").items()}
_DEVICE, _PRIVATE_NAME, _KEY_NAME, _EXAMPLE_NAME = (
    re.compile("|".join(map(translate, _KNOWN[kind])))
    for kind in ("devices", "private_names", "key_names", "example_names")
)
_CONTROLS = [paths.split(path) for path in _KNOWN["controls"]]


class Zone(Enum):
    TREE = auto()
    PROTECTED = auto()
    CONTROL = auto()  # What steers git or an agent's CLI, inside the tree.
    SCRATCH = auto()
    DEVICE = auto()
    READABLE = auto()
    CREDENTIAL = auto()
    OUTSIDE = auto()


class Territory:
    def __init__(self, scope: Scope, home: Path, scratch: Iterable[Path]) -> None:
        self.root = _real(scope.root)
        self._home = home_parts = _real(home)

        def places(kind: str) -> list[Parts]:
            named = [home / p[2:] if p.startswith("~/") else Path(p) for p in _KNOWN[kind]]
            return [form for path in named for form in {_real(path), paths.split(str(path))}]

        protected = [_real(path) for path in scope.protected]
        self._guarded = [*protected, *(self.root + control for control in _CONTROLS)]
        self._credentials = places("credentials")
        self._readable = [_real(path) for path in scope.readable]
        self._scratch = [_real(path) for path in scratch]
        # Of two claims on the same path, the later one holds.
        claims = [
            (Zone.READABLE, places("public")),
            (Zone.SCRATCH, self._scratch),
            (Zone.OUTSIDE, [home_parts]),
            (Zone.CREDENTIAL, self._credentials),
            (Zone.READABLE, [path for path in self._readable if not paths.within(path, self.root)]),
            (Zone.PROTECTED, protected),
            (Zone.TREE, [self.root] if self.root not in protected else []),
            (Zone.TREE, [path for path in map(_real, scope.writable) if path not in protected]),
        ]
        self._zones = {path: zone for zone, claimed in claims for path in claimed}
        self._strict_zones = {
            paths.folded(path): zone
            for path, zone in self._zones.items()
            if zone in {Zone.PROTECTED, Zone.CREDENTIAL}
        }
        self.landmarks = [self.root, home_parts, *self._guarded, *self._credentials]

    def zone(self, path: Parts) -> Zone:
        """The zone of the innermost claim on `path`."""
        if path[:1] == ("dev",) and _DEVICE.match(paths.join(path)):
            return Zone.DEVICE
        lower, zone = paths.folded(path), Zone.OUTSIDE
        for length in range(len(path), -1, -1):
            if claim := self._zones.get(path[:length]) or self._strict_zones.get(lower[:length]):
                zone = claim
                break
        if zone is Zone.TREE and _is_control(lower[len(self.root) :]):
            return Zone.CONTROL
        if zone is Zone.OUTSIDE and has_key_name(path):
            return Zone.CREDENTIAL
        return zone

    def is_private(self, path: Parts) -> bool:
        """Whether reading `path`, or all below it, may turn up secrets such as a `.env` file."""
        name = path[-1].casefold() if path else ""
        if _PRIVATE_NAME.match(name) and not _EXAMPLE_NAME.match(name):
            return True
        return any(paths.within(secret, path) for secret in self._credentials)

    def guarded_within(self, folder: Parts) -> list[Parts]:
        """What would go along with `folder` and must not."""
        lower = paths.folded(folder)
        kept = (*self._guarded, self._home, *self._scratch)
        return [path for path in kept if paths.within(paths.folded(path), lower)]

    def may_find_guarded(self, folder: Parts, pattern: str) -> bool:
        """Whether a search below `folder` for names like `pattern` may turn up a guarded path."""
        guarded = self.guarded_within(folder)
        names = {name for path in guarded for name in path[len(folder) - 1 :]}
        return bool(guarded) and any(
            fnmatchcase(name.casefold(), pattern.casefold())
            for name in (*names, *_KNOWN["guarded_names"])
        )


def _real(path: Path) -> Parts:
    return paths.split(str(path.resolve()))


def _is_control(relative: Parts) -> bool:
    return ".git" in relative or any(
        len(relative) >= len(control) and all(map(fnmatchcase, relative, control))
        for control in _CONTROLS
    )


def has_key_name(path: Parts) -> bool:
    return bool(path and _KEY_NAME.match(path[-1].casefold()))
