"""Git repositories inside the worktree, which git would commit as a link and not as files."""

import re
import shutil
import tempfile
from pathlib import Path

from gauntlet import Halt, Tree, TreeHelper
from gauntlet_trees.index import added_since, untrack, untracked

_GITLINK = "160000"
_SUBMODULE_STATUS = re.compile(r"(?:^|\0)1 .. S(...)(?: \w+){5} ([^\0]+)")


class NestedRepositories(TreeHelper):
    def tidy(self, tree: Tree, *, changed: bool) -> bool:
        """Move a nested `.git`, as project generators create, to the run's record."""
        if not changed:
            return False
        added = added_since(tree, self.run.state.bases[-1])
        links = [
            n for n, mode in added.items() if mode == _GITLINK and _has_no_remote_copy(tree, n)
        ]
        for name in links:
            tree.git.query(
                "config", "--file", ".gitmodules", "--remove-section", f"submodule.{name}"
            )
        untrack(tree, links)
        nested = [name for name in untracked(tree) if name.endswith("/")]
        for name in nested:
            kept = Path(tempfile.mkdtemp(prefix="nested-git-", dir=self.run.folder))
            shutil.move(tree.path / name / ".git", kept)
            moved = f"its .git is now in {self.run.relative(kept)}"
            self.warn(f"{name} had been made a repository of its own; {moved}")
        return bool(links or nested)

    def check(self, tree: Tree) -> None:
        """Changes inside a submodule are not reviewed or committed, and would be lost."""
        if not (tree.path / ".gitmodules").exists():
            return
        for flags, name in _SUBMODULE_STATUS.findall(tree.git("status", "--porcelain=v2", "-z")):
            if "M" in flags:
                raise Halt(
                    "precondition",
                    f"files of the submodule {name} were edited, which a run can neither review "
                    "nor commit; undo that, or commit and push them there, and resume",
                )
            if flags != "...":
                self.warn(f"the submodule {name} has new files or commits; push any that you need")


def _has_no_remote_copy(tree: Tree, name: str) -> bool:
    """Whether a nested repository exists only here, unlike a submodule with a remote."""
    if not (tree.path / name / ".git").exists():
        return False
    listed = tree.git.query("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
    submodules = [entry.partition("\n")[2] for entry in (listed or "").split("\0")]
    remote_branches = tree.git.at(tree.path / name).query("for-each-ref", "refs/remotes")
    return name not in submodules or not remote_branches
