"""Saving the ignored files that a run made, which are on no branch and would go with its tree."""

import shutil
from fnmatch import fnmatch
from pathlib import Path

from gauntlet._workspace import dependencies
from gauntlet._workspace.made import Made
from gauntlet._workspace.tree import Tree, delete

_MADE_AGAIN_BY_TOOLS = (
    *dependencies.FOLDERS,
    *("__pycache__", ".*cache", "*.pyc", "*.egg-info", ".coverage", ".hypothesis", ".DS_Store"),
)


def keep_ignored(tree: Tree, folder: Path) -> list[str]:
    """Move them into `folder`, and return their names."""
    untouched, kept = Made.load(tree).untouched(tree), []
    for name in (name.rstrip("/") for name in tree.git.ignored()):
        parts = Path(name).parts
        by_tools = any(fnmatch(part, each) for part in parts for each in _MADE_AGAIN_BY_TOOLS)
        if name not in untouched and not by_tools:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            delete(folder / name)
            shutil.move(tree.path / name, folder / name)
            kept.append(name)
    return kept
