"""Keeping Python from importing the user's checkout in place of the tree under test."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from gauntlet import TreeHelper


def python_path(checkout: Path, configured: list[str] | None) -> list[str]:
    """By default, the folders of the checkout that the active environment has installed."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if configured is not None or not prefix:
        return configured or []
    return sorted({str(folder) for folder in _installed_from(checkout, Path(prefix))})


class EditableInstalls(TreeHelper):
    def variables(self, tree: Path) -> dict[str, str]:
        """A PYTHONPATH by which the folders of `tree` come before whatever is installed."""
        if not self._folders:
            return {}
        paths = [*(str(tree / folder) for folder in self._folders), os.environ.get("PYTHONPATH")]
        return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}

    @cached_property
    def _folders(self) -> list[str]:
        return python_path(self.run.root, self.config.core.worktree.python_path)


def _installed_from(checkout: Path, prefix: Path) -> Iterator[Path]:
    for listing in prefix.glob("lib/python*/site-packages/*.pth"):
        for line in listing.read_text(errors="replace").splitlines():
            if Path(line).is_relative_to(checkout) and not Path(line).is_relative_to(prefix):
                yield Path(line).relative_to(checkout)
    # For packages at the top of a project, setuptools writes a finder and no path.
    for finder in prefix.glob("lib/python*/site-packages/__editable__*_finder.py"):
        if f"'{checkout}/" in finder.read_text(errors="replace"):
            yield Path()
