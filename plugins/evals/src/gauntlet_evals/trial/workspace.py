"""The repositories in which a trial is run and judged, far from the one that holds its case."""

import shutil
from pathlib import Path

from gauntlet import Git, digest, state_folder
from gauntlet_evals.trial.job import Job

# Whatever the machine's own git settings ask of a commit. The trees go when the trial does.
_SETTINGS = """
[user]
name = Gauntlet
email = engine@gauntlet.local
[commit]
gpgSign = false
[core]
hooksPath = /dev/null
[gauntlet]
trees = ../trees
"""


def place(job: Job, kind: str) -> Path:
    """Its name does not tell an agent which preset it is."""
    return state_folder() / kind / job.family / job.cycle / digest(job.trial.id)[-10:]


def forget_other_cycles(job: Job, kind: str) -> None:
    own = place(job, kind).parent
    for folder in own.parent.glob("*"):
        if folder != own:
            shutil.rmtree(folder, ignore_errors=True)


def make_repository(folder: Path, source: bytes | None) -> None:
    """From a bundle, or with one empty commit. It appears whole or not at all."""
    if folder.exists():
        return
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    git = Git(draft)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    with (draft / ".git" / "config").open("a", encoding="utf-8") as config:
        config.write(_SETTINGS)
    if source is None:
        git("commit", "--quiet", "--allow-empty", "--message=Start")
    else:
        bundle = draft / ".git" / "source.bundle"
        bundle.write_bytes(source)
        git("reset", "--quiet", "--hard", git("bundle", "unbundle", str(bundle)).split()[0])
        bundle.unlink()
    draft.rename(folder)
