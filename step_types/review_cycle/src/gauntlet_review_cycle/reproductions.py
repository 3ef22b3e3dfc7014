"""Running findings' reproductions: each must fail before its fix, and pass after it."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

import attrs

from gauntlet import Fail, ProcessResult, ScratchTree, StepContext, Verdict, printable, stays_inside
from gauntlet.findings import LedgerEntry, ReproductionResult
from gauntlet_review_cycle.lacking import MANIFESTS, ProjectFiles, is_about_missing_module, lacking

_SHOWN_LINES = 30
_LONGEST_LINE = 500
# What a shell exits with when it cannot find or start a program.
_DID_NOT_START = (126, 127)
# Node's own stack frames would push its message out of the lines that are kept.
_NODE_FRAME = re.compile(r"\s+at .*\bnode:[\w/]+:\d+:\d+\)?$")
# What differs between any two runs: durations, times, addresses, process ids and temporary files.
_VARYING = re.compile(
    r"\d[\d.]* ?m?s\b|duration_ms:? [\d.]+|\d\d[:_]\d\d[:_]\d\d[\w.]*|0x[0-9a-f]+"
    r"|\((?:node:)?\d{3,}\)|(?:/tmp|/var/folders)/\S+"
)


@attrs.frozen(kw_only=True)
class Reproductions:
    """Runs the commands in the scratch tree. The change under review starts at `base`."""

    ctx: StepContext
    base: str
    author: str
    timeout_s: float

    def run(self, key: str, entries: Sequence[LedgerEntry]) -> list[ReproductionResult]:
        names = [f"{key}/{entry.id}" for entry in entries]
        return [
            self.ctx.once(name, partial(self._result, entry, name), ReproductionResult)
            for entry, name in zip(entries, names, strict=True)
        ]

    def _result(self, entry: LedgerEntry, log_as: str) -> ReproductionResult:
        result = self._attempt(entry, log_as)
        if isinstance(result, str):
            return ReproductionResult("could_not_run", "", reason=result)
        output = _shown(result.tail)
        if result.exit_code == 0:
            return ReproductionResult("passed", output)
        could_not_run = partial(ReproductionResult, "could_not_run", output)
        if result.timed_out:
            return could_not_run(reason=f"it was ended after {self.timeout_s:g} s")
        if result.blocked:
            return could_not_run(reason=result.blocked)
        text = printable("\n".join(result.tail))
        project = ProjectFiles(self.ctx.git, self.base, entry.finding)
        if reason := lacking(text, project):
            return could_not_run(reason=reason, environment_broken=True)
        if result.exit_code in _DID_NOT_START:
            return could_not_run(reason="its program could not be started")
        # A silent failure, as of `test` or `grep -q`, has nothing to compare. A broken tool speaks.
        needs_control = output and not entry.proven and not is_about_missing_module(text, project)
        if needs_control and self._fails_alike_without_the_code(entry, result, log_as):
            return could_not_run(reason="it fails in the same way without the code under review")
        return ReproductionResult("failed", output)

    def _fails_alike_without_the_code(
        self, entry: LedgerEntry, failure: ProcessResult, log_as: str
    ) -> bool:
        """The control. A failure that the code has no part in says nothing about the code."""
        control = self._attempt(entry, f"{log_as}/control", without_code=True)
        if isinstance(control, str):
            return False
        return _signature(control, self.ctx.git.path) == _signature(failure, self.ctx.git.path)

    def _attempt(
        self, entry: LedgerEntry, log_as: str, *, without_code: bool = False
    ) -> ProcessResult | str:
        """Return how the command ended, or why it was not started."""
        try:
            with self.ctx.copy("reproduction") as copy:
                if without_code:
                    self._take_code_away(copy, entry)
                result = self.ctx.try_command(
                    entry.finding.reproduction or "",
                    author=self.author,
                    inside=copy,
                    timeout_s=self.timeout_s,
                    log_as=log_as,
                )
        except Fail as failure:
            return failure.message
        return f"the judge denied it: {result.reason}" if isinstance(result, Verdict) else result

    def _take_code_away(self, copy: ScratchTree, entry: LedgerEntry) -> None:
        """Remove the files that were changed or are cited, and bring back those that were deleted.

        The base itself is no control: a defect that the change was to fix fails alike there.
        """
        git = self.ctx.git.at(copy.tree)
        changed = git("diff-tree", "-r", "-z", "--name-only", "--no-renames", self.base, "HEAD")
        paths = set(filter(None, changed.split("\0")))
        if entry.place.path and not entry.misplaced:
            paths.add(entry.place.path)
        # This restores deleted files, and the manifests without which a tool would not start.
        git("read-tree", "--reset", "-u", self.base)
        present = set(git("ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0"))
        for path in paths & present:
            file, is_manifest = copy.tree / path, any(map(PurePosixPath(path).match, MANIFESTS))
            # On the base, a folder on the way may be a link that leads out of the tree.
            if stays_inside(file.parent, copy.tree) and file.is_file() and not is_manifest:
                file.unlink()


def _shown(lines: Sequence[str]) -> str:
    useful = [line for line in map(printable, lines) if not _NODE_FRAME.match(line)]
    return "\n".join(line[:_LONGEST_LINE] for line in useful[-_SHOWN_LINES:]).strip("\n")


def _signature(result: ProcessResult, worktree: Path) -> tuple[int | None, str]:
    # The trees may be in a temporary folder themselves, and their files must still count.
    output = printable("\n".join(result.tail)).replace(str(worktree), "")
    return result.exit_code, _VARYING.sub("", output)
