"""Lending the scratch tree packages that a step, and not the set-up, installed in the worktree."""

from pathlib import Path

from gauntlet import RunCommand, Tree, TreeHelper
from gauntlet_trees import dependencies
from gauntlet_trees.set_up_record import SetUpRecord


class PackageLending(TreeHelper):
    def prepare(self, tree: Tree, run_command: RunCommand) -> bool:  # noqa: ARG002
        worktree = self.run.worktree
        if tree.path == worktree:
            return False
        own = SetUpRecord.load(tree).paths
        for name in (name.rstrip("/") for name in tree.git.at(worktree).ignored()):
            source, target = worktree / name, tree.path / name
            lendable = source.name in dependencies.LENDABLE_FOLDERS and source.is_dir()
            if lendable and name not in own and target.parent.is_dir():
                tree.delete(name)
                _lend(source, target)
        return False


def _lend(source: Path, target: Path) -> None:
    """Link to each package, at a cost that does not depend on its size.

    A link is copied, so that one to a package of the workspace leads into the borrower's tree.
    """
    target.mkdir(parents=True)
    for entry in source.iterdir():
        if entry.is_symlink():
            (target / entry.name).symlink_to(entry.readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _lend(entry, target / entry.name)
        else:
            (target / entry.name).symlink_to(entry)
