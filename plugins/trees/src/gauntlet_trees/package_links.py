"""Linking packages that a step installed in the worktree into the scratch tree."""

from pathlib import Path

from gauntlet import RunCommand, Tree, TreeHelper, stays_inside
from gauntlet_trees import dependencies
from gauntlet_trees.set_up_record import SetUpRecord


class PackageLinks(TreeHelper):
    def prepare(self, tree: Tree, run_command: RunCommand) -> bool:  # noqa: ARG002
        worktree = self.run.worktree
        if tree.path == worktree:
            return False
        own = SetUpRecord.load(tree).paths
        for name in (name.rstrip("/") for name in tree.git.at(worktree).ignored()):
            source, target = worktree / name, tree.path / name
            linkable = source.name in dependencies.LINKABLE_FOLDERS and source.is_dir()
            has_place = target.parent.is_dir() and stays_inside(target.parent, tree.path)
            if linkable and has_place and name not in own:
                tree.delete(name)
                _link_packages(source, target)
        return False


def _link_packages(source: Path, target: Path) -> None:
    """Make a symbolic link to each package.

    An existing link is copied, so that a link to a workspace package points into the scratch tree.
    """
    if source.is_symlink():
        target.symlink_to(source.readlink())
        return
    target.mkdir(parents=True)
    for entry in source.iterdir():
        holds_packages = entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin")
        if holds_packages or entry.is_symlink():
            _link_packages(entry, target / entry.name)
        else:
            (target / entry.name).symlink_to(entry)
