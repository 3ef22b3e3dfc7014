"""Saving the ignored files that a run made, which are on no branch and would go with its tree."""

import shutil
from fnmatch import fnmatch
from pathlib import Path

from gauntlet import Tree, TreeHelper, one_line, state_folder
from gauntlet_trees import dependencies
from gauntlet_trees.set_up_record import SetUpRecord

_MADE_AGAIN_BY_TOOLS = (
    *dependencies.FOLDERS,
    *("__pycache__", ".*cache", "*.pyc", "*.egg-info", ".coverage", ".hypothesis", ".DS_Store"),
)


class IgnoredFiles(TreeHelper):
    def close(self, tree: Tree) -> None:
        # They may hold secrets, and so do not belong in the record.
        folder = state_folder().joinpath("kept", *tree.path.parts[-3:])
        untouched, kept = SetUpRecord.load(tree).untouched(tree), []
        for name in (name.rstrip("/") for name in tree.git.ignored()):
            parts = Path(name).parts
            by_tools = any(fnmatch(part, each) for part in parts for each in _MADE_AGAIN_BY_TOOLS)
            if name not in untouched and not by_tools:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(tree.path / name, folder / name)
                kept.append(name)
        if names := one_line(", ".join(kept), 200):
            self.warn(f"files that git ignores are kept in {folder}: {names}")
