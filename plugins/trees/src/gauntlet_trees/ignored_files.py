"""Saving a run's git-ignored files before its worktree is removed."""

import shutil
from fnmatch import fnmatch
from pathlib import Path

from gauntlet import Tree, TreeHelper, one_line, state_folder
from gauntlet_trees import dependencies
from gauntlet_trees.set_up_record import SetUpRecord

_GENERATED = (
    *dependencies.FOLDERS,
    *("__pycache__", ".*cache", "*.pyc", "*.egg-info", ".coverage", ".hypothesis", ".DS_Store"),
    # Claude Code keeps its own files in `.claude/.cc-writes`.
    ".cc-writes",
)
# People also give these names to folders of their own.
_GENERATED_ONLY_BESIDE = {
    "target": ("Cargo.toml", "pom.xml", "build.sbt", "project.clj"),
    "vendor": ("go.mod", "composer.json", "Gemfile", "Cargo.toml"),
}


class IgnoredFiles(TreeHelper):
    def close(self, tree: Tree) -> None:
        # They may hold secrets, and so do not belong in the record.
        folder = state_folder().joinpath("kept", *tree.path.parts[-3:])
        untouched, kept = SetUpRecord.load(tree).untouched(tree), []
        for name in (name.rstrip("/") for name in tree.git.ignored()):
            if name not in untouched and not _is_generated(tree.path, Path(name)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(tree.path / name, folder / name)
                kept.append(name)
        if names := one_line(", ".join(kept), 200):
            self.warn(f"files that git ignores are kept in {folder}: {names}")


def _is_generated(root: Path, name: Path) -> bool:
    """Whether a path is a tool's own output, or a folder that holds nothing else."""
    if any(_has_a_tools_name(root / each) for each in (name, *name.parents[:-1])):
        return True
    path = root / name
    children = list(path.iterdir()) if path.is_dir() and not path.is_symlink() else []
    return bool(children) and all(_is_generated(root, name / child.name) for child in children)


def _has_a_tools_name(path: Path) -> bool:
    if manifests := _GENERATED_ONLY_BESIDE.get(path.name):
        return any(path.with_name(manifest).exists() for manifest in manifests)
    return any(fnmatch(path.name, pattern) for pattern in _GENERATED)
