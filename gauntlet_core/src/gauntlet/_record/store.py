"""The one place that knows where a project's runs are kept.

A run's record is under git's folder, where it moves with the repository and outlives `git clean`.
Its trees are in the user's data folder, where no tool that walks upward finds the checkout.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, display_path, read_text, suggest, write_text
from gauntlet._record.run import JOURNAL_FILE, Run, process_tag
from gauntlet._workspace import posix
from gauntlet._workspace.paths import (
    data_folder,
    own_record_folder,
    shared_record_folder,
    state_folder,
)

_ACTIVE_RUN_FILE = "active-run.txt"
_LOCK_FILE = ".driving.lock"
_IGNORED_FILES = (".gitignore", _LOCK_FILE, _ACTIVE_RUN_FILE)
_NAME = re.compile(r"(?!.*\.\.)(?!.*\.lock$)\w([\w.-]{0,62}[\w-])?")


def check_name(name: str, what: str) -> str:
    """Return `name` if it is safe for a folder and a git ref. Otherwise raise `GauntletError`."""
    if not _NAME.fullmatch(name):
        raise GauntletError(
            f"{name!r} cannot be a {what}; use up to 64 letters, digits, '-' and '_', "
            "such as add-login"
        )
    return name


def private_folder(root: Path) -> Path:
    # It holds any private run, and is called "reviews" because 0.1.0 stored runs there.
    return state_folder() / "reviews" / digest(str(root))[-12:]


class RunStore:
    """The runs of the checkout `root`, whose documents are under `run_root`.

    A slug that has a folder in `private_folder` instead leaves nothing in the checkout.
    """

    def __init__(self, root: Path, run_root: str) -> None:
        self._root = root
        self._documents = root / run_root
        self._private_documents = private_folder(root)
        # Branches belong to all of a repository's checkouts, and so do the runs that make them.
        self._records = shared_record_folder(root) / "runs"
        self._private_records = own_record_folder(root) / "private"

    def slug_folder(self, slug: str) -> Path:
        """Where a slug's documents are, and a link to each of its records."""
        return (self._private_documents if self.is_private(slug) else self._documents) / slug

    def records(self, slug: str) -> Path:
        return (self._private_records if self.is_private(slug) else self._records) / slug

    def slugs(self) -> list[str]:
        places = (self._records, self._private_records, self._documents, self._private_documents)
        found = set[str]()
        for folder in (folder for place in places for folder in place.glob("[!.]*")):
            if folder.name not in found and any(_runs_in(folder)):
                found.add(folder.name)
        return sorted(found)

    def run_folders(self, slug: str) -> list[Path]:
        """Return the active run's folder first, and then the others, newest first."""
        places = (self.slug_folder(slug), self.records(slug))
        folders = {folder.name: folder for place in places for folder in _runs_in(place)}
        pointers = [place / _ACTIVE_RUN_FILE for place in reversed(places)]
        active = next((read_text(file).strip() for file in pointers if file.is_file()), None)
        return sorted(
            folders.values(),
            key=lambda run: (run.name != active, -(run / JOURNAL_FILE).stat().st_mtime_ns),
        )

    def find_run(self, slug: str) -> Run | None:
        folders = self.run_folders(slug)
        return Run(self._root, folders[0]) if folders else None

    def open_run(self, slug: str) -> Run:
        if run := self.find_run(slug):
            # The user may have meant to delete the folder of a run that is over.
            if not run.state.closed or self.slug_folder(slug).exists():
                self.restore_links(slug)
            return run
        slugs = self.slugs()
        if slugs and not self.slug_folder(slug).exists():
            raise GauntletError(f"{slug!r} has no run; {suggest(slug, slugs)}")
        raise GauntletError(f"{slug!r} has no run; start one with `gauntlet run {slug}`")

    def set_active(self, slug: str, run_id: str | None) -> None:
        for place in (self.records(slug), self.slug_folder(slug)):
            if run_id:
                write_text(place / _ACTIVE_RUN_FILE, run_id + "\n")
            else:
                (place / _ACTIVE_RUN_FILE).unlink(missing_ok=True)
        self.restore_links(slug)

    def restore_links(self, slug: str) -> None:
        """Make each record show in the slug's folder, unless that cannot be written to."""
        folder, records = self.slug_folder(slug), self.records(slug)
        runs = list(_runs_in(records))
        with suppress(OSError):
            _ignore(folder, [*_IGNORED_FILES, *(run.name for run in runs)])
            for run in runs:
                link = folder / run.name
                if link.is_symlink() and link.resolve() != run:
                    link.unlink()
                if not link.exists():
                    link.symlink_to(os.path.relpath(run, folder.resolve()))
            if (records / _ACTIVE_RUN_FILE).exists() and not (folder / _ACTIVE_RUN_FILE).exists():
                (folder / _ACTIVE_RUN_FILE).write_bytes((records / _ACTIVE_RUN_FILE).read_bytes())

    @cached_property
    def trees(self) -> Path:
        """The folder for this checkout's trees. Git's setting `gauntlet.trees` can move it."""
        from gauntlet._workspace.git import Git

        chosen = Git(self._root).query("config", "--type=path", "gauntlet.trees")
        top = (self._root / chosen if chosen else data_folder() / "trees").resolve()
        # A virtual environment's scripts cannot have a space in their first line.
        name = re.sub(r"[^\w.-]", "-", self._root.name)[:40]
        return top / f"{name}-{digest(str(self._root))[-8:]}"

    def unused_worktree(self, slug: str, run_id: str) -> Path:
        """Return a free path. An earlier repository at the same path may have left a tree."""
        names = (f"{run_id}-{number}" if number > 1 else run_id for number in count(1))
        return next(path for name in names if not (path := self.trees / slug / name).exists())

    @contextmanager
    def lock(self, slug: str) -> Iterator[None]:
        """Lock the slug against other processes, and migrate any records of 0.1.0."""
        locks = [self.records(slug) / _LOCK_FILE]
        # This is the lock that a driver of 0.1.0 holds.
        if (older := self.slug_folder(slug) / _LOCK_FILE).exists():
            locks.append(older)
        with ExitStack() as held:
            try:
                for path in locks:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    held.enter_context(posix.file_lock(path))
            except BlockingIOError:
                raise GauntletError(
                    f"another process is driving {slug!r}; wait for it, or watch it with "
                    f"`gauntlet logs {slug} --follow`"
                ) from None
            for folder in list(_runs_in(self.slug_folder(slug))):
                _move_record(folder, self.records(slug) / folder.name)
            self.restore_links(slug)
            yield

    def wait_until_unlocked(self, slug: str, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            with suppress(BlockingIOError), posix.file_lock(self.records(slug) / _LOCK_FILE):
                return
            time.sleep(0.05)

    def make_private(self, slug: str) -> None:
        """Raises `GauntletError` if the user has a slug of this name."""
        (self._private_records / check_name(slug, "slug")).mkdir(parents=True, exist_ok=True)
        if not self.is_private(slug):
            raise GauntletError(f"the slug {slug!r} is needed for a child run; rename yours")

    def forget_private(self, slug: str) -> None:
        import shutil

        for place in (self._private_documents, self._private_records):
            shutil.rmtree(place / slug, ignore_errors=True)

    def is_private(self, slug: str) -> bool:
        check_name(slug, "slug")
        places = (self._private_documents, self._private_records)
        shared = (self._documents, self._records)
        return any((place / slug).is_dir() for place in places) and not any(
            (place / slug).exists() for place in shared
        )


def _runs_in(folder: Path) -> Iterator[Path]:
    journals = folder.glob(f"[!.]*/{JOURNAL_FILE}")
    return (journal.parent for journal in journals if not journal.parent.is_symlink())


def _ignore(folder: Path, names: list[str]) -> None:
    file = folder / ".gitignore"
    lines = read_text(file).splitlines() if file.exists() else []
    if missing := [f"/{name}" for name in names if f"/{name}" not in lines]:
        write_text(file, "\n".join([*lines, *missing]) + "\n")


def _move_record(old: Path, new: Path) -> None:
    """Move a record of 0.1.0. A crash at any point leaves a whole copy in one of the two places."""
    import shutil

    posix.end_tagged(process_tag(old))
    if not new.exists():
        draft = new.with_name(".moving")
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(old, draft, symlinks=True)
        draft.rename(new)
    if not (new / JOURNAL_FILE).read_bytes().startswith((old / JOURNAL_FILE).read_bytes()):
        raise GauntletError(
            f"{display_path(old)} and {display_path(new)} are different records of one run; "
            "move away the one that you do not want"
        )
    moved = old.with_name(".moved")
    shutil.rmtree(moved, ignore_errors=True)
    shutil.rmtree(old.rename(moved))
