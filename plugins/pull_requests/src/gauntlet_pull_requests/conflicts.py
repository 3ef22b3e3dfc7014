"""Whether two commits would conflict. A forge's own answer lags, and differs between forges."""

import tempfile
from collections import defaultdict
from pathlib import Path

from gauntlet import Git


def would_conflict(git: Git, ours: str, theirs: str) -> bool:
    """It touches no working tree. A rename of a file that the other side edits counts too."""
    common = git.query("merge-base", ours, theirs)
    if common in (None, ours, theirs):
        return False
    with tempfile.TemporaryDirectory() as folder:
        places = {"GIT_WORK_TREE": folder, "GIT_INDEX_FILE": f"{folder}/index"}
        elsewhere = Git(Path(folder), {"GIT_DIR": str(git.own_folder), **places})
        elsewhere("read-tree", "-i", "-m", "--aggressive", str(common), ours, theirs)
        versions = defaultdict[str, list[str]](list)
        for entry in filter(None, elsewhere("ls-files", "--unmerged", "-z").split("\0")):
            facts, _, path = entry.partition("\t")
            mode, blob, _ = facts.split()
            versions[path] += [blob] if mode.startswith("100") else []
        return not all(_merges_cleanly(elsewhere, blobs) for blobs in versions.values())


def _merges_cleanly(git: Git, blobs: list[str]) -> bool:
    if len(blobs) != len(("common", "ours", "theirs")):
        return False
    common, ours, theirs = (git("unpack-file", blob) for blob in blobs)
    return git.query("merge-file", "--quiet", ours, common, theirs) is not None
