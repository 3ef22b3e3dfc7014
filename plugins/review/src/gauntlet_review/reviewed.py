"""The part of a branch that has been reviewed already, even if it was rebased or amended since."""

import tempfile
from pathlib import Path

from gauntlet import Git
from gauntlet.commands import stable_commit

_Entry = tuple[str, str]
_MISSING = "000000"


def reviewed_part(git: Git, old: tuple[str, str], new: tuple[str, str]) -> str:
    """Return a commit with the `old` change on the `new` base. Each is a base and a head.

    What differs from it to the new head is what is new. Where the old change no longer applies to a
    file, the commit has the base's version, so that the whole of that file's change counts as new.
    """
    base, head = new
    if not all(map(git.resolve, old)):
        return base
    earlier, current = _changed(git, *old), _changed(git, base, head)
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git("read-tree", base, env=env)
        for path in sorted(earlier.keys() & current.keys()):
            (was, reviewed), (now, _) = earlier[path], current[path]
            entry = reviewed if now == was else _merged(git, Path(folder), was, reviewed, now)
            if entry[0] == _MISSING:
                git("update-index", "--force-remove", "--", path, env=env)
            else:
                cached = ",".join([*entry, path])
                git("update-index", "--add", "--replace", "--cacheinfo", cached, env=env)
        tree = git("write-tree", env=env)
    if tree == git("rev-parse", f"{base}^{{tree}}"):
        return base
    return stable_commit(git, tree, base, "What has been reviewed")


def _changed(git: Git, base: str, head: str) -> dict[str, tuple[_Entry, _Entry]]:
    """Return the mode and the blob of each changed file, before and after."""
    fields = git("diff-tree", "-r", "-z", "--no-renames", base, head).split("\0")[:-1]
    changed = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts.removeprefix(":").split()
        changed[path] = ((old_mode, old_blob), (new_mode, new_blob))
    return changed


def _merged(git: Git, folder: Path, was: _Entry, reviewed: _Entry, now: _Entry) -> _Entry:
    """Return the file `now` with the change from `was` to `reviewed`, or as it is on a conflict."""
    sides = (now, was, reviewed)
    if not all(mode.startswith("100") for mode, _ in sides):
        return now
    # Git writes each blob to a file of its own, byte for byte, in the folder where it runs.
    elsewhere = Git(folder, {"GIT_DIR": str(git.own_folder), "GIT_WORK_TREE": str(folder)})
    files = [elsewhere("unpack-file", blob) for _, blob in sides]
    if elsewhere.query("merge-file", "--quiet", *files) is None:
        return now
    return reviewed[0], elsewhere("hash-object", "-w", "--no-filters", files[0])
