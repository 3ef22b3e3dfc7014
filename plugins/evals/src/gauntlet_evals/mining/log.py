"""What came of each commit so far, so that mining can be resumed."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

import attrs

from gauntlet import Project, structure, unstructure


@attrs.frozen(kw_only=True)
class Entry:
    """A commit was `dropped` for a reason, or gave `cases`, which show the commits in `used`.

    `no_review` says why a commit that gave a task case gave no review case. `guessed` is set if
    the config did not fit the commit, so that it was tried with a guess.
    """

    commit: str
    dropped: str | None = None
    cases: list[str] = attrs.Factory(list)
    no_review: str | None = None
    used: list[str] = attrs.Factory(list)
    unknown_names: list[str] = attrs.Factory(list)
    guessed: bool = False
    seconds: float = 0
    settings: str = ""


class MiningLog:
    """A dropped commit is forgotten when the `settings` change, as its tests may then run."""

    def __init__(self, project: Project, settings: str) -> None:
        self._settings = settings
        self._path = project.state_folder / "mined-commits.jsonl"
        self.entries = {
            entry.commit: entry
            for entry in self._read()
            if entry.cases or entry.settings == self._settings
        }

    def add(self, entry: Entry) -> None:
        self.entries[entry.commit] = entry
        stored = unstructure(attrs.evolve(entry, settings=self._settings))
        with self._path.open("a", encoding="utf-8") as file:
            # The line break comes first, as a crash may have left half a line.
            file.write(f"\n{json.dumps(stored)}")

    def clear(self) -> None:
        self.entries.clear()
        self._path.unlink(missing_ok=True)

    def until(self, limit: int | None, commits: Iterable[str]) -> Iterator[str]:
        """Yield `commits` until `limit` of them have given cases, now or earlier."""
        kept = 0
        for commit in commits:
            if kept == limit:
                return
            yield commit
            kept += commit in self.entries and bool(self.entries[commit].cases)

    def _read(self) -> Iterator[Entry]:
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(ValueError):
                yield structure(json.loads(line), Entry)
