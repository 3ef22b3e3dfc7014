"""Finding the two commits that a command such as `review` compares."""

from gauntlet import GauntletError, Git, Project
from gauntlet.commands._progress import echo

_DEFAULT_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")
_FIXED_TIME = "2000-01-01T00:00:00Z"


def fork_point(project: Project, head: str, base: str | None) -> str:
    """Return the commit at which `head` left `base`, as a user gave it with `--base`.

    Without one, it is the config's base branch or the repository's main one. If `head` has left a
    remote's copy of that branch later, that counts instead. Raises `GauntletError` if there is no
    such commit, or if `head` has changed nothing since.
    """
    git = Git(project.root)
    name = base or _default_base(project)
    commit = git.resolve(name)
    if commit is None:
        raise GauntletError(f"there is no branch or commit {name!r}; correct --base")
    found = git.query("merge-base", commit, head)
    if found is None:
        raise GauntletError(
            f"it shares no history with {name}; correct --base, or fetch more of it"
        )
    stale = name
    for copy in _other_copies(git, name, guessed=base is None):
        later = git.query("merge-base", copy, head)
        if later and later not in (found, head) and git.contains(later, found):
            name, found = copy, later
    if name != stale:
        echo(f"{stale} is behind {name}, so the base is {name}.", err=True)
    if git.query("diff", "--quiet", found, head) is not None:
        raise GauntletError(
            f"nothing differs from {name}; name a branch, or pass --base or --uncommitted"
        )
    return found


def commit_of_working_tree(project: Project) -> str:
    """Return a commit of the checkout as it is, new files too. It is on no branch.

    The same files give the same commit. Raises `GauntletError` if nothing is uncommitted.
    """
    git = Git(project.root)
    if git.resolve("HEAD") is None:
        raise GauntletError("the repository has no commit to compare with; make one first")
    now = git.revision()
    if now.tree is None:
        raise GauntletError("nothing is uncommitted; leave out --uncommitted to use the branch")
    return stable_commit(git, now.tree, now.commit, "Uncommitted work")


def stable_commit(git: Git, tree: str, parent: str, message: str) -> str:
    """Return a commit that is on no branch. The same arguments give the same commit."""
    stamp = {"NAME": "Gauntlet", "EMAIL": "engine@gauntlet.local", "DATE": _FIXED_TIME}
    env = {
        f"GIT_{who}_{key}": text for who in ("AUTHOR", "COMMITTER") for key, text in stamp.items()
    }
    return git("commit-tree", "--no-gpg-sign", "-m", message, "-p", parent, tree, env=env)


def _other_copies(git: Git, name: str, *, guessed: bool) -> list[str]:
    """The branches of the same name, here and on the remotes. A remote's has them if `guessed`."""
    ref = git.query("rev-parse", "--symbolic-full-name", name) or ""
    if ref.startswith("refs/heads/") and name != "HEAD":
        branch = ref.removeprefix("refs/heads/")
    elif ref.startswith("refs/remotes/") and guessed:
        branch = ref.split("/", 3)[3]
    else:
        return []
    patterns = (f"refs/remotes/*/{branch}", f"refs/heads/{branch}")
    return git("for-each-ref", "--format=%(refname:short)", *patterns).splitlines()


def _default_base(project: Project) -> str:
    configured, git = project.config.core.base_branch, Git(project.root)
    candidates = _DEFAULT_BASES if configured == "current" else (configured, *_DEFAULT_BASES)
    if base := next(filter(git.resolve, candidates), None):
        return base
    raise GauntletError("cannot find the base branch; name it with --base")
