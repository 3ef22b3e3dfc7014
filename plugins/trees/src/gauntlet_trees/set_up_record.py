"""What a tree's set-up has made there, which is no part of the run's work."""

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
    """It is kept beside the tree's index, and vanishes with the tree.

    `recipe` is None until a set-up has succeeded, and `found` is what was in the tree before one
    that has not ended. `inputs` has a digest for each manifest. Each path has a stamp that shows
    an edit. Git would commit the `unignored` if it were not told otherwise. `folders` are those
    around them, and empty ones.
    """

    recipe: str | None = None
    inputs: dict[str, str] = attrs.Factory(dict)
    found: list[str] | None = None
    ignored: dict[str, str] = attrs.Factory(dict)
    unignored: dict[str, str] = attrs.Factory(dict)
    folders: list[str] = attrs.Factory(list)

    @classmethod
    def since(cls, tree: Tree, found: Iterable[str] = ()) -> "SetUpRecord":
        """All that is in the tree, is unknown to git, and is not among what was `found` before."""
        ignored, old, made = {name.rstrip("/") for name in tree.git.ignored()}, set(found), cls()
        # Bytecode goes by a file's size and second, so it can outlive a change to its source.
        new = sorted(name for name in ignored - old if Path(name).name != "__pycache__")
        made.ignored = {name: stamp_of(tree.path / name) for name in new}
        others = tree.git("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        names = (name.rstrip("/") for name in others.split("\0"))
        for name, is_folder in _untracked(tree.path, names, ignored):
            if name not in old and is_folder:
                made.folders.append(name)
            elif name not in old:
                made.unignored[name] = stamp_of(tree.path / name)
        return made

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
        return {name for name, stamp in stamps if stamp_of(tree.path / name) == stamp}

    def save(self, tree: Tree) -> None:
        tree.exclude(self.unignored)
        write_text(tree.own_file(_FILE), json.dumps(unstructure(self)))

    def claim_links(self, tree: Tree, names: Iterable[str]) -> None:
        """A link into the user's checkout is no work, whoever made it: there it would loop."""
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
        """A file that set-up made and a step has edited is work. Returns whether there was one."""
        before = self.unignored
        self.unignored = {
            name: stamp
            for name, stamp in before.items()
            if stamp.startswith("folder") or stamp_of(tree.path / name) in (stamp, "missing")
        }
        if self.unignored != before:
            self.save(tree)
        return self.unignored != before


def stamp_of(path: Path) -> str:
    """Changes with any edit, except inside a folder that tools fill and can fill again."""
    if path.is_symlink():
        return "link"
    if path.is_file():
        status = path.stat()
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    if not path.is_dir():
        return "missing"
    if path.name in dependencies.FOLDERS:
        return "folder"
    inside = sorted((child.name, stamp_of(child)) for child in path.iterdir())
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
