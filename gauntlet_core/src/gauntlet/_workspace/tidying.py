"""Seeing that a commit of a worktree holds all of the work, and nothing else."""

import re
import shutil
import tempfile
from pathlib import Path

from gauntlet._workspace import dependencies
from gauntlet._workspace.made import Made
from gauntlet._workspace.tree import Tree

_GITLINK = "160000"
_RAW_ENTRY = re.compile(r":\d+ (\d+)[^\0]*\0([^\0]+)")


def untrack_what_is_not_work(tree: Tree, base: str) -> bool:
    """An agent's own `git add` takes in what set-up made, and links to nested repositories.

    Returns whether anything has changed.
    """
    git, made = tree.git, Made.load(tree)
    listing = git("diff-index", "--cached", "-z", "--no-renames", "--diff-filter=AT", base)
    added = {name: mode for mode, name in _RAW_ENTRY.findall(listing)}
    known = len(made.unignored)
    made.claim_links(tree, [*added, *_untracked(tree)])
    names = made.unignored.keys() & {str(p) for name in added for p in (name, *Path(name).parents)}
    for name in (name for name, mode in added.items() if mode == _GITLINK):
        if (tree.path / name / ".git").exists() and not _can_be_fetched(tree, name):
            git.query("config", "--file", ".gitmodules", "--remove-section", f"submodule.{name}")
            names.add(name)
    if names:
        git("update-index", "--force-remove", "--", *_tracked(tree, names))
    return bool(names) or len(made.unignored) > known


def absorb_repositories(tree: Tree, folder: Path) -> dict[str, Path]:
    """Scaffolders run `git init`, after which git would commit a link in place of the files.

    Each `.git` is moved into `folder`. Returns where each has gone.
    """
    moved = {}
    for name in (name for name in _untracked(tree) if name.endswith("/")):
        moved[name] = Path(tempfile.mkdtemp(prefix="nested-git-", dir=folder))
        shutil.move(tree.path / name / ".git", moved[name])
    return moved


def _untracked(tree: Tree) -> list[str]:
    return tree.git("ls-files", "--others", "--exclude-standard", "-z").split("\0")


def _tracked(tree: Tree, names: set[str]) -> list[str]:
    listing = tree.git("ls-files", "-z", "--", *(f":(literal){name}" for name in names))
    return listing.rstrip("\0").split("\0")


def _can_be_fetched(tree: Tree, name: str) -> bool:
    """Whether it is a submodule that came from somewhere, and not the only copy of its code."""
    remote_branches = tree.git.at(tree.path / name).query("for-each-ref", "refs/remotes")
    return name in dependencies.submodules(tree.git) and bool(remote_branches)
