"""The part of a branch that has been reviewed already, even if it was rebased or amended since."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from gauntlet import Git
from gauntlet.commands import stable_commit

# A base and a head.
Change = tuple[str, str]

_Entry = tuple[str, str]
_MISSING = "000000"


def reviewed_part(git: Git, old: Change, new: Change) -> str:
    """Return a commit with the `old` change on the `new` base.

    What differs from it to the new head is what is new, and that includes what was taken back.
    Where the old change no longer applies to a file, the commit has the base's version, so that the
    whole of that file's change counts as new.
    """
    base = new[0]
    if not all(map(git.resolve, old)) or git.contains(base, old[1]):
        return base
    if _changed(git, *old).keys().isdisjoint(_changed(git, *new)):
        return base
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git("read-tree", base, env=env)
        for path, now, entry in _replayed(git, old, base):
            if entry is None or entry == now:
                continue
            if entry[0] == _MISSING:
                git("update-index", "--force-remove", "--", path, env=env)
            else:
                cached = ",".join([*entry, path])
                git("update-index", "--add", "--replace", "--cacheinfo", cached, env=env)
        tree = git("write-tree", env=env)
    if tree == git("rev-parse", f"{base}^{{tree}}"):
        return base
    return stable_commit(git, tree, base, "What has been reviewed")


def has_all_of(git: Git, commit: str, change: Change) -> bool:
    """Whether the files of `commit` have the whole `change`, as after a squash merge."""
    if not all(map(git.resolve, change)):
        return False
    return all(entry == now for _, now, entry in _replayed(git, change, commit))


def lacks_some_of(git: Git, commit: str, change: Change) -> bool:
    """Whether a part of `change` could be made again in `commit`. One that was edited could not."""
    if not all(map(git.resolve, change)):
        return False
    return any(entry not in (now, None) for _, now, entry in _replayed(git, change, commit))


def _replayed(git: Git, change: Change, onto: str) -> Iterator[tuple[str, _Entry, _Entry | None]]:
    """Yield each path of `change`, its entry in `onto`, and that with the change, if it applies."""
    moved = _changed(git, change[0], onto)
    for path, (was, changed) in sorted(_changed(git, *change).items()):
        now = moved[path][1] if path in moved else was
        yield path, now, changed if now in (was, changed) else _merged(git, was, changed, now)


def _changed(git: Git, base: str, head: str) -> dict[str, tuple[_Entry, _Entry]]:
    """Return the mode and the blob of each changed file, before and after."""
    fields = git("diff-tree", "-r", "-z", "--no-renames", base, head).split("\0")[:-1]
    changed = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts.removeprefix(":").split()
        changed[path] = ((old_mode, old_blob), (new_mode, new_blob))
    return changed


def _merged(git: Git, was: _Entry, changed: _Entry, now: _Entry) -> _Entry | None:
    """Return the file `now` with the change from `was` to `changed`, or None on a conflict."""
    sides = (now, was, changed)
    if not all(mode.startswith("100") for mode, _ in sides):
        return None
    with tempfile.TemporaryDirectory() as folder:
        # Git writes each blob to a file of its own, byte for byte, in the folder where it runs.
        elsewhere = Git(Path(folder), {"GIT_DIR": str(git.own_folder), "GIT_WORK_TREE": folder})
        files = [elsewhere("unpack-file", blob) for _, blob in sides]
        if elsewhere.query("merge-file", "--quiet", *files) is None:
            return None
        mode = now[0] if changed[0] == was[0] else changed[0]
        return mode, elsewhere("hash-object", "-w", "--no-filters", files[0])
