"""Taking files out of the commits that an agent or a command has made on its own."""

import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence

from gauntlet import Git, Identity

_PATHS_AT_ONCE = 200

# Given a commit and its parents, it returns the paths whose change must not be in that commit.
Refused = Callable[[str, Sequence[str]], Collection[str]]


def without_refused(git: Git, settled: Sequence[str], refused: Refused) -> str | None:
    """Copy HEAD's commits that no `settled` one has, but leave out each refused change.

    Returns the copy of HEAD, or None if nothing was refused. No ref is moved.
    """
    order = ("--reverse", "--topo-order", "--parents")
    listing = git("rev-list", *order, "--ignore-missing", "HEAD", "--not", *settled, "--")
    copies: dict[str, str] = {}
    for commit, *old_parents in map(str.split, listing.splitlines()):
        parents = [copies.get(parent, parent) for parent in old_parents]
        paths = refused(commit, parents or [_empty_tree(git)])
        if paths or parents != old_parents:
            copies[commit] = _copy(git, commit, parents, sorted(paths))
    return copies[git.head()] if copies else None


def reset_paths(git: Git, source: str, paths: Sequence[str], env: Mapping[str, str]) -> None:
    """Make the index hold `paths` as the commit `source` does."""
    for start in range(0, len(paths), _PATHS_AT_ONCE):
        some = (f":(literal){path}" for path in paths[start : start + _PATHS_AT_ONCE])
        git("reset", "--quiet", source, "--", *some, env=env)


def _copy(git: Git, commit: str, parents: Sequence[str], paths: Sequence[str]) -> str:
    """Return a commit like `commit`, in which `paths` are as the first of `parents` has them."""
    source = parents[0] if parents else _empty_tree(git)
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git("read-tree", commit, env=env)
        reset_paths(git, source, paths, env)
        content = git("write-tree", env=env)
    facts = git("log", "-1", "--no-show-signature", "--format=%an%x00%ae%x00%B", commit, "--")
    name, email, message = facts.split("\0", 2)
    author = Identity(name=name, email=email)
    return git.commit_tree(content, *parents, message=message.strip(), author=author)


def _empty_tree(git: Git) -> str:
    return git("mktree")
