"""What is in git's index for a tree, and what is not."""

import re
from collections.abc import Collection

from gauntlet import Tree

_RAW_ENTRY = re.compile(r":\d+ (\d+)[^\0]*\0([^\0]+)")


def added_since(tree: Tree, base: str) -> dict[str, str]:
    """Git's mode for each path in the index that `base` lacks, or has as another type."""
    listing = tree.git("diff-index", "--cached", "-z", "--no-renames", "--diff-filter=AT", base)
    return {name: mode for mode, name in _RAW_ENTRY.findall(listing)}


def untracked(tree: Tree) -> list[str]:
    """The name of a nested repository ends with a slash."""
    return tree.git("ls-files", "--others", "--exclude-standard", "-z").split("\0")


def untrack(tree: Tree, names: Collection[str]) -> None:
    if names:
        listing = tree.git("ls-files", "-z", "--", *(f":(literal){name}" for name in names))
        tree.git("update-index", "--force-remove", "--", *listing.rstrip("\0").split("\0"))
