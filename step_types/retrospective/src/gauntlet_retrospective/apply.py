"""Applying an approved proposal, in a commit of its own."""

from pathlib import Path

from gauntlet import GauntletError, Git, Project, display_path, read_text, write_text
from gauntlet_retrospective.store import Proposal


def apply(project: Project, proposal: Proposal, text: str) -> str:
    """Return the new commit. If git refuses to commit, the files are restored."""
    git, target = Git(project.root), proposal.change.target
    path = project.assets.own_path(target)
    name = path.relative_to(project.root).as_posix()
    if git.user is None:
        raise GauntletError("git has nobody to commit as; run `git config user.email ADDRESS`")
    if git.branch() is None:
        raise GauntletError("HEAD is detached; switch to the branch that is to have the change")
    if git("status", "--porcelain", "--", f":(literal){name}"):
        raise GauntletError(f"{display_path(path)} has changes of its own; commit them first")
    files: dict[Path, str] = {}
    if not path.exists():
        for recorder in project.plugins.registry("gauntlet_origin_recorders").values():
            files |= recorder(project, path, read_text(project.assets.path(target)))
    elif b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    files[path] = text
    before = {each: each.read_bytes() if each.exists() else None for each in files}
    names = [each.relative_to(project.root).as_posix() for each in files]
    for each, new_text in files.items():
        write_text(each, new_text)
    subject = f"retro: apply proposal {proposal.number:03} {proposal.title}"
    source = f"Proposed by {proposal.author} after {proposal.slug} ({proposal.source_run})."
    message = project.config.commit_message(f"{subject}\n\n{proposal.rationale}\n\n{source}\n")
    try:
        return git.commit(message, git.user, names)
    except GauntletError:
        git.query("reset", "--quiet", "--", *names)
        for each, content in before.items():
            if content is None:
                each.unlink(missing_ok=True)
            else:
                each.write_bytes(content)
        raise
