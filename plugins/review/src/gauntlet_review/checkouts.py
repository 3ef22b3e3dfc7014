"""The reviews of a branch in all checkouts of the repository, which `git worktree` makes."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gauntlet import GauntletError, Git, Project, Run
from gauntlet_review.target import Target


def reviews_of(project: Project, target: Target) -> Iterator[Run]:
    """Yield the runs, the newest first. What is on no branch belongs to this checkout alone."""
    checkouts = [project, *(other_checkouts(project, target.slug) if target.branch else ())]
    runs = (
        (Run(project.root, folder) for folder in folders)
        for folders in [checkout.run_folders(target.slug) for checkout in checkouts]
    )
    return heapq.merge(*runs, key=lambda run: run.state.start.at, reverse=True)


def other_checkouts(project: Project, slug: str) -> Iterator[Project]:
    """Yield those that have a review called `slug`."""
    for line in Git(project.root)("worktree", "list", "--porcelain").split("\n"):
        root = Path(line.removeprefix("worktree "))
        if line.startswith("worktree ") and root.is_dir() and root.resolve() != project.root:
            # A mistake in the config of another branch must not stop this review.
            with suppress(GauntletError):
                other = Project(root, project.plugins)
                if (other.state_folder / slug).exists() and other.run_folders(slug):
                    yield other
