"""Running tests in the scratch tree, and keeping their results by the files that they ran on."""

import json
import time
from pathlib import Path

import attrs

from gauntlet import Revision, StepContext, digest, structure, unstructure, write_text
from gauntlet.test_results._running import SuiteRun, run_tests


@attrs.frozen
class StoredRun:
    """A `run` of tests that took `seconds`.

    If it failed, `left_out` lists what git ignores in the worktree, and so the tests did not have.
    """

    run: SuiteRun
    seconds: float
    left_out: list[str]

    @property
    def remarks(self) -> list[str]:
        """Lines on what may have made the tests fail in the scratch tree alone."""
        names = ", ".join(self.left_out[:20])
        return [f"The tests ran without these, which git ignores: {names}"] if names else []


class ResultStore:
    """The results of test commands by git tree, in `folder`. That is by default the run's.

    To see whether a result repeats, run the same tests again with the next `take`.
    """

    def __init__(self, ctx: StepContext, folder: Path | None = None) -> None:
        self._ctx = ctx
        self._folder = folder or ctx.run.folder / "test-results"

    def find(self, tree: str, command: str, take: int = 1) -> StoredRun | None:
        """Return the stored results of `command` on `tree`, or None."""
        file = self._file(tree, command, take)
        return structure(json.loads(file.read_bytes()), StoredRun) if file.exists() else None

    def run(
        self, tree: str, command: str, take: int = 1, *, timeout_s: float | None = None
    ) -> StoredRun:
        """Run `command` on `tree`, and store its results if it reported any before `timeout_s`.

        Raises `Fail` or `Halt` if `worktree.setup` fails there.
        """
        ctx, git = self._ctx, self._ctx.git
        head = Revision(git.head())
        revision = head if git.content(head) == tree else Revision(head.commit, tree)
        with ctx.copy("tests", revision) as scratch:
            started = time.monotonic()
            run = run_tests(ctx, command, inside=scratch, timeout_s=timeout_s)
            seconds = time.monotonic() - started
            left_out = scratch.left_out if run.process.exit_code else []
        stored = StoredRun(run, seconds, [path for path in left_out if "cache" not in path])
        if run.results and not run.process.timed_out and not run.unreadable:
            write_text(self._file(tree, command, take), json.dumps(unstructure(stored)))
        return stored

    def _file(self, tree: str, command: str, take: int) -> Path:
        settings = [
            self._ctx.config.values.get("junit_report"),
            self._ctx.config.core.worktree.setup,
        ]
        return self._folder / f"{digest(json.dumps([tree, command, take, settings]))[-24:]}.json"
