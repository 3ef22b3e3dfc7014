"""Creates the code that a trial starts from: one commit, without history or eval files."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gauntlet import GauntletError, Git
from gauntlet_evals.running.attachments import NO_PROMPTS, fetch_attachments, include_attachments

_FIXED_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (
        ("NAME", "Gauntlet"),
        ("EMAIL", "engine@gauntlet.local"),
        ("DATE", "2020-01-01T00:00:00Z"),
    )
}


def snapshot(
    root: Path, repo: str, ref: str, excluded: Sequence[str], into: Path
) -> tuple[str, str]:
    """Write a git bundle of `ref` into the folder `into`, without the `excluded` paths.

    Return the commit of `ref` and the bundle's file name. The bundle has no history, because an
    earlier commit might contain the criteria or the solution.
    """
    if (local := local_repository(root, repo)) is not None:
        repo, ref = str(local), local_commit(local, repo, ref)
    into.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=into) as folder:
        git = Git(Path(folder), NO_PROMPTS)
        git("init", "--quiet", "--template=")
        git("fetch", "--quiet", "--depth=1", "--no-tags", "--end-of-options", repo, ref)
        commit = git("rev-parse", "FETCH_HEAD^{commit}")
        git("read-tree", commit)
        if local is None:
            fetch_attachments(git, repo, commit)
        include_attachments(git, Git(local) if local else git, commit)
        paths = (f":(literal,icase){path}" for path in excluded)
        git("rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *paths)
        tree = git("write-tree")
        bundle = into / f"{tree}.bundle"
        if not bundle.exists():
            start = first_commit(git, tree)
            git("update-ref", "refs/heads/start", start)
            git("bundle", "create", "--quiet", "start.bundle", "start")
            Path(folder, "start.bundle").replace(bundle)
    return commit, bundle.name


def first_commit(git: Git, tree: str) -> str:
    """A commit that says nothing about where its tree is from."""
    return git("commit-tree", "--no-gpg-sign", "-m", "Start", tree, env=_FIXED_IDENTITY)


def local_commit(folder: Path, repo: str, ref: str) -> str:
    """Return the commit of `ref` in the `folder` that a preset calls `repo`."""
    if not folder.is_dir():
        raise GauntletError(f"there is no folder {repo!r}; give a repository's path or URL")
    commit = Git(folder).resolve(ref)
    if commit is None:
        raise GauntletError(f"the repository {repo!r} has no commit {ref!r}; correct `ref`")
    return commit


def local_repository(root: Path, repo: str) -> Path | None:
    """The path of `repo`, or None if it is a URL."""
    return None if ":" in repo.partition("/")[0] else (root / Path(repo).expanduser()).resolve()


def without_credentials(repo: str) -> str:
    return re.sub(r"://[^/]*@", "://", repo)
