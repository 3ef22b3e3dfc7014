"""Finding the two commits that a command such as `review` compares."""

from gauntlet import GauntletError, Git, Project

_DEFAULT_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")
_FIXED_TIME = "2000-01-01T00:00:00Z"


def fork_point(project: Project, head: str, base: str | None) -> str:
    """Return the commit at which `head` left `base`, as a user gave it with `--base`.

    Without one, it is the config's base branch or the repository's main one. Raises `GauntletError`
    if there is no such commit, or if `head` has changed nothing since.
    """
    git = Git(project.root)
    base = base or _default_base(project)
    commit = git.resolve(base)
    if commit is None:
        raise GauntletError(f"there is no branch or commit {base!r}; correct --base")
    found = git.query("merge-base", commit, head)
    if found is None:
        raise GauntletError(
            f"it shares no history with {base}; correct --base, or fetch more of it"
        )
    if git.query("diff", "--quiet", found, head) is not None:
        raise GauntletError(
            f"nothing differs from {base}; name a branch, or pass --base or --uncommitted"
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
    stamp = {"NAME": "Gauntlet", "EMAIL": "engine@gauntlet.local", "DATE": _FIXED_TIME}
    env = {
        f"GIT_{who}_{key}": text for who in ("AUTHOR", "COMMITTER") for key, text in stamp.items()
    }
    arguments = ("--no-gpg-sign", "-m", "Uncommitted work", "-p", now.commit, now.tree)
    return git("commit-tree", *arguments, env=env)


def _default_base(project: Project) -> str:
    configured, git = project.config.core.base_branch, Git(project.root)
    candidates = _DEFAULT_BASES if configured == "current" else (configured, *_DEFAULT_BASES)
    if base := next(filter(git.resolve, candidates), None):
        return base
    raise GauntletError("cannot find the base branch; name it with --base")
