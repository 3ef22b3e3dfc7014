"""What a confined command may do to its tree's git repository."""

from itertools import chain
from pathlib import Path

from gauntlet import Git, Policy, read_text


def git_policy(tree: Path, asked: Policy) -> Policy:
    """Keep git's folder read-only, but for what a set-up or a commit must write."""
    git = Git(tree)
    own, common = git.own_folder, git.common_folder
    writable, readable = list[Path](), [tree / ".git", common]
    if own != common and asked.installs and (tree / ".gitmodules").exists():
        (own / "modules").mkdir(exist_ok=True)
        writable.append(own / "modules")
    if own != common and asked.commits:
        writable += [own, common / "objects"]
        readable += [common / "objects" / "pack", common / "objects" / "info", *_pointers(own)]
        if branch := _branch(own):
            for ref in (common / branch, common / "logs" / branch):
                ref.parent.mkdir(parents=True, exist_ok=True)
                writable.append(ref.parent)
                readable += (other for other in ref.parent.iterdir() if other != ref)
    return Policy(writable=tuple(writable), readable=tuple(readable))


def remove_planted_links(tree: Path) -> None:
    """Git would write through a link that a command has left among the tree's own git files."""
    own, common = Git(tree).own_folder, Git(tree).common_folder
    if own == common or not own.is_dir():
        return
    branch = _branch(own)
    refs = (common / branch, common / "logs" / branch) if branch else ()
    for path in chain(own.iterdir(), own.glob("logs/*"), refs):
        if path.is_symlink() and path.name != "git-crypt":
            path.unlink()


def _pointers(own: Path) -> list[Path]:
    """The files that tell git, outside the sandbox, where its settings are. Each must exist."""
    settings = own / "config.worktree"
    settings.touch()
    return [own / "commondir", own / "gitdir", own / "HEAD", settings, *own.glob("gauntlet*")]


def _branch(own: Path) -> Path | None:
    """The branch must be in a folder of its own, such as `gauntlet/`, unlike the user's."""
    ref = Path(read_text(own / "HEAD").strip().removeprefix("ref: "))
    is_in_folder = ref.parts[:2] == ("refs", "heads") and ref.parent.name != "heads"
    return ref if is_in_folder and ".." not in ref.parts else None
