"""Runs a finding's reproduction with the bug and with the real fix."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import attrs

from gauntlet import Revision, StepContext, Verdict, one_line, stays_inside
from gauntlet.findings import LedgerEntry

_TIMEOUT_S = 300
# No programming language accepts this as the first line of a file.
_SYNTAX_ERROR = b")]} this line breaks the file\n"


@attrs.frozen
class Replayed:
    is_hit: bool
    reason: str


@attrs.frozen(kw_only=True, slots=False)
class Replay:
    """The worktree has the bug, and `fix` is the patch that removes it.

    A command can tell two trees apart without showing any defect: by a checksum, by a search for
    a line, or by chance. So it must also fail when the fixed files cannot run, and fail once more
    with the bug. A blank line at the end of those files keeps it from recognising a known version.
    """

    ctx: StepContext
    fix: Path
    author: str

    def run(self, key: str, entry: LedgerEntry) -> Replayed:
        """Replay a reproduction that has failed in the review."""
        return self.ctx.once(key, lambda: self._experiments(key, entry), Replayed)

    def _experiments(self, key: str, entry: LedgerEntry) -> Replayed:
        fixed, buggy = self._fixed, Revision(self._fixed.commit)
        experiments = (
            ("fixed", fixed, b"", True, "still fails with the real fix"),
            ("broken", fixed, _SYNTAX_ERROR, False, "also passes when the fixed files cannot run"),
            ("buggy", buggy, b"", False, "does not always fail with the bug"),
        )
        for name, revision, prefix, must_pass, objection in experiments:
            passed = self._passes(f"{key}/{name}", entry, revision, prefix)
            if isinstance(passed, str):
                return Replayed(False, f"Its reproduction could not be run again: {passed}.")
            if passed != must_pass:
                return Replayed(False, f"Its reproduction {objection}.")
        return Replayed(True, "Its reproduction fails with the bug, and passes with the real fix.")

    def _passes(
        self, log_as: str, entry: LedgerEntry, revision: Revision, prefix: bytes
    ) -> bool | str:
        """Whether the command passes, or else why it could not run."""
        with self.ctx.copy("reproduction", revision) as copy:
            for file in (copy.tree / path for path in self._fixed_paths):
                if file.is_file() and stays_inside(file, copy.tree):
                    file.write_bytes(prefix + file.read_bytes() + b"\n")
            command = entry.finding.reproduction or ""
            result = self.ctx.try_command(
                command, author=self.author, inside=copy, timeout_s=_TIMEOUT_S, log_as=log_as
            )
        if isinstance(result, Verdict):
            return f"it was denied ({one_line(result.reason, 200)})"
        if result.timed_out:
            return f"it was ended after {_TIMEOUT_S} s"
        return result.exit_code == 0

    @cached_property
    def _fixed(self) -> Revision:
        git, env = self.ctx.git, {"GIT_INDEX_FILE": str(self.fix.with_suffix(".index"))}
        git("read-tree", "HEAD", env=env)
        git("apply", "--cached", "--whitespace=nowarn", str(self.fix), env=env)
        return Revision(git.head(), git("write-tree", env=env))

    @cached_property
    def _fixed_paths(self) -> Sequence[str]:
        listing = ("diff-tree", "-r", "-z", "--name-only", "HEAD", self._fixed.treeish)
        return list(filter(None, self.ctx.git(*listing).split("\0")))
