"""The temporary repositories in which trials are run and judged, outside the user's own."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gauntlet import Git, digest, state_folder
from gauntlet_evals.trial.job import Job

# These override the machine's git settings. Worktrees are kept beside the repository, so that
# they are deleted with it.
_SETTINGS = (
    ("user", "name", "Gauntlet"),
    ("user", "email", "engine@gauntlet.local"),
    ("commit", "gpgSign", "false"),
    ("core", "hooksPath", "/dev/null"),
    # A trial's LFS files are ordinary files.
    *(('filter "lfs"', key, "") for key in ("clean", "smudge", "process")),
    ('filter "lfs"', "required", "false"),
    ("gauntlet", "trees", "../trees"),
)


def workspace_path(job: Job, kind: str) -> Path:
    """The trial's folder. Its name is a hash, so that the agent cannot see its preset."""
    return state_folder() / kind / job.case_id / job.cycle / digest(job.trial.id)[-10:]


def remove_other_cycles(job: Job, kind: str) -> None:
    own = workspace_path(job, kind).parent
    for folder in own.parent.glob("*"):
        if folder != own:
            shutil.rmtree(folder, ignore_errors=True)


def make_repository(folder: Path, source: bytes | None) -> None:
    """Create a repository atomically, from the bundle `source` or with one empty commit."""
    if folder.exists():
        return
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    git = Git(draft)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    _write_settings(draft / ".git" / "config")
    if source is None:
        git("commit", "--quiet", "--allow-empty", "--message=Start")
    else:
        bundle = draft / ".git" / "source.bundle"
        bundle.write_bytes(source)
        git("reset", "--quiet", "--hard", git("bundle", "unbundle", str(bundle)).split()[0])
        bundle.unlink()
    draft.rename(folder)


def patched_tree(git: Git, patch: Path, *, without: Sequence[str] = ()) -> str:
    """Return HEAD's tree with a patch, which may be empty or absent, and `without` some paths."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git("read-tree", "HEAD", env=env)
        if patch.exists() and patch.stat().st_size:
            git("apply", "--cached", "--whitespace=nowarn", str(patch), env=env)
        if without:
            paths = Path(folder, "paths")
            paths.write_bytes(os.fsencode("\0".join(f":(literal){path}" for path in without)))
            listed = (f"--pathspec-from-file={paths}", "--pathspec-file-nul")
            git("rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", *listed, env=env)
        return git("write-tree", env=env)


def _write_settings(file: Path) -> None:
    # GitPython cannot be imported where there is no git, which `Git` has by now reported.
    from git import GitConfigParser

    with GitConfigParser(file, read_only=False) as config:
        for section, key, value in _SETTINGS:
            config.set_value(section, key, value)
