"""A record of the files that a tree's set-up created, which are not part of the run's work."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from gauntlet import Tree, digest, structure, unstructure, write_text
from gauntlet_trees import dependencies

_FILE = "gauntlet-set-up.json"
# All that 0.1.0 noted of a set-up that had succeeded: the ignored paths.
_OLDER_FILE = "gauntlet-ready"
UNKNOWN_RECIPE = "unknown"


@attrs.define(kw_only=True)
class SetUpRecord:
    """The record is stored beside the tree's git index, and is removed with the tree.

    `recipe` is None until a set-up succeeds. `found` lists what was in the tree before an
    unfinished set-up. `inputs` has a digest of each manifest. `ignored` and `unignored` map each
    created path to a stamp that changes when it is edited. `folders` are created folders that git
    does not ignore.
    """

    recipe: str | None = None
    inputs: dict[str, str] = attrs.Factory(dict)
    found: list[str] | None = None
    ignored: dict[str, str] = attrs.Factory(dict)
    unignored: dict[str, str] = attrs.Factory(dict)
    folders: list[str] = attrs.Factory(list)

    @classmethod
    def since(cls, tree: Tree, found: Iterable[str] = ()) -> "SetUpRecord":
        """Record every untracked path in the tree that is not in `found`."""
        ignored, old, record = {name.rstrip("/") for name in tree.git.ignored()}, set(found), cls()
        # Python checks bytecode by size and time in seconds, so a kept cache could be stale.
        new = sorted(name for name in ignored - old if Path(name).name != "__pycache__")
        record.ignored = {name: change_stamp(tree.path / name) for name in new}
        others = tree.git("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        names = (name.rstrip("/") for name in others.split("\0"))
        for name, is_folder in _untracked(tree.path, names, ignored):
            if name not in old and is_folder:
                record.folders.append(name)
            elif name not in old:
                record.unignored[name] = change_stamp(tree.path / name)
        return record

    @classmethod
    def load(cls, tree: Tree) -> "SetUpRecord":
        if (file := tree.own_file(_FILE)).exists():
            return structure(json.loads(file.read_bytes()), cls)
        if (file := tree.own_file(_OLDER_FILE)).exists():
            names = (name.rstrip("/") for name in json.loads(file.read_bytes()))
            # Any of the others may have been edited since.
            ignored = {name: "folder" for name in names if Path(name).name in dependencies.FOLDERS}
            return cls(recipe=UNKNOWN_RECIPE, ignored=ignored)
        return cls()

    @property
    def paths(self) -> list[str]:
        return [*self.ignored, *self.unignored]

    def untouched(self, tree: Tree) -> set[str]:
        stamps = (self.ignored | self.unignored).items()
        return {name for name, stamp in stamps if change_stamp(tree.path / name) == stamp}

    def save(self, tree: Tree) -> None:
        tree.exclude(self.unignored)
        write_text(tree.own_file(_FILE), json.dumps(unstructure(self)))

    def exclude_checkout_links(self, tree: Tree, names: Iterable[str]) -> None:
        """Keep links into the user's checkout out of commits: after landing they would loop."""
        places = {name: (tree.path / name) for name in names if name not in self.unignored}
        targets = {
            name: Path(os.path.realpath(path)) for name, path in places.items() if path.is_symlink()
        }
        links = [
            name
            for name, target in targets.items()
            if target.is_relative_to(tree.checkout.path) and not target.is_relative_to(tree.path)
        ]
        if links:
            self.unignored |= dict.fromkeys(links, "link")
            self.save(tree)

    def release_edited(self, tree: Tree) -> bool:
        """Forget set-up files that a step has edited. Return whether there were any."""
        before = self.unignored
        self.unignored = {
            name: stamp
            for name, stamp in before.items()
            if stamp.startswith("folder") or change_stamp(tree.path / name) in (stamp, "missing")
        }
        if self.unignored != before:
            self.save(tree)
        return self.unignored != before


def change_stamp(path: Path) -> str:
    """Return a value that changes when the path is edited, except inside a dependency folder."""
    if path.is_symlink():
        return "link"
    if path.is_file():
        status = path.stat()
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    if not path.is_dir():
        return "missing"
    if path.name in dependencies.FOLDERS:
        return "folder"
    inside = sorted((child.name, change_stamp(child)) for child in path.iterdir())
    return f"folder {digest(repr([each for each in inside if each[0] != '.git']))}"


def _untracked(root: Path, names: Iterable[str], ignored: set[str]) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it is a plain folder, to which an agent may add work."""
    for name in (name for name in names if name and name not in ignored):
        path = root / name
        whole = path.name in dependencies.NEVER_SOURCE or (path / ".git").exists()
        plain = path.is_dir() and not path.is_symlink() and not whole
        yield name, plain
        if plain:
            yield from _untracked(root, (f"{name}/{each.name}" for each in path.iterdir()), ignored)
