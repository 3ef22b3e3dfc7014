"""Makes submodules and LFS files ordinary files, so that a trial needs no other repository."""

import logging
import re
from pathlib import Path

from gauntlet import GauntletError, Git, one_line

_SUBMODULE = "160000"
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0"}

_log = logging.getLogger("gauntlet")


def fetch_attachments(git: Git, url: str, commit: str) -> None:
    """Make `git`, which has fetched `commit` from `url`, like a clone that has its submodules."""
    git("remote", "add", "--", "origin", url)
    if any(mode == _SUBMODULE for mode, _ in _entries(git, commit).values()):
        git("checkout-index", "--all", env={"GIT_LFS_SKIP_SMUDGE": "1"})
        # Each one that this fails to fetch is named later.
        git.query("submodule", "update", "--quiet", "--init", "--recursive")


def include_attachments(git: Git, clone: Git, commit: str, prefix: str = "") -> None:
    """Put what `clone` has for `commit` into the index of `git`, which has it under `prefix`."""
    entries = _entries(git, commit)
    for path, file in _lfs_files(clone, commit):
        blob = git("hash-object", "-w", "--no-filters", "--", str(file))
        git("update-index", "--cacheinfo", entries[path][0], blob, prefix + path)
    for path, (mode, inner) in entries.items():
        if mode == _SUBMODULE:
            _include_submodule(git, clone.path / path, inner, prefix + path)


def _include_submodule(git: Git, folder: Path, commit: str, path: str) -> None:
    if not (folder / ".git").exists() or Git(folder).resolve(commit) is None:
        remedy = "if trials need it, run `git submodule update --init --recursive` at that commit"
        _log.warning("%s", one_line(f"the submodule {path} stays empty in trials; {remedy}", 600))
        return
    git("fetch", "--quiet", "--depth=1", "--no-tags", "--end-of-options", str(folder), commit)
    git("update-index", "--force-remove", "--", path)
    git("read-tree", "-i", f"--prefix={path}/", commit)
    include_attachments(git, Git(folder), commit, f"{path}/")


def _entries(git: Git, commit: str) -> dict[str, tuple[str, str]]:
    """Return the mode and the object of each path."""
    rows = (row.partition("\t") for row in git("ls-tree", "-r", "-z", commit).split("\0") if row)
    return {path: (info.split()[0], info.split()[2]) for info, _, path in rows}


def _lfs_files(clone: Git, commit: str) -> list[tuple[str, Path]]:
    """Return each path that LFS holds, with the file that has its content."""
    if not clone.query("grep", "-l", "filter=lfs", commit, "--", "*.gitattributes"):
        return []
    if (settings := clone.query("lfs", "env")) is None:
        raise GauntletError("the repository uses Git LFS, which is not installed; install git-lfs")
    store = Path(re.findall(r"(?m)^LocalMediaDir=(.*)", settings)[0])
    listed = re.findall(r"(?m)^(\w{64}) . (.*)", clone("lfs", "ls-files", "--long", commit))
    files = [(path, store / oid[:2] / oid[2:4] / oid) for oid, path in listed]
    if not all(file.exists() for _, file in files):
        clone("lfs", "fetch", "origin", commit, env=NO_PROMPTS)
    return files
