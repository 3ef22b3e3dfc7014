"""The guard on a run's worktree: it corrects checkpoints, and objects to uncommitted work."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from gauntlet import Config, Run, Tree, TreeHelper, one_line
from gauntlet_commit_guard import GuardSettings
from gauntlet_commit_guard.history import reset_paths, without_refused
from gauntlet_commit_guard.scanner import Scanner, Violation

_MOST_LISTED = 20
_SECRET_REMEDY = "read it from the environment, or have the test create it when it runs"
_SIZE_REMEDY = (
    "delete it, unstage it and have git ignore it, or have the test create it when it runs"
)
_TO_ALLOW = (
    "If such a file belongs in the repository, a person can list it under `commits.allow` in the "
    "config of their own checkout."
)


class CommitGuard(TreeHelper):
    def __init__(self, run: Run, config: Config, warn: Callable[[str], None]) -> None:
        super().__init__(run, config, warn)
        self._rules = config.get(GuardSettings).commits
        self._scanner: Scanner | None = None
        self._clean_commits: set[str] = set()

    def tidy(self, tree: Tree, *, changed: bool) -> bool:
        """Take what is refused out of the step's own commits. The files stay as they are."""
        if not changed or (start := self._unchecked_since()) is None:
            return False
        found: list[Violation] = []

        def refused(commit: str, parents: Sequence[str]) -> set[str]:
            is_known = commit in self._clean_commits and not found
            violations = [] if is_known else self._violations(tree, commit, parents)
            found.extend(violations)
            if not found:
                self._clean_commits.add(commit)
            return {violation.path for violation in violations}

        git, run = tree.git, self.run
        settled = [start, run.state.last_commit, run.state.bases[-1], self._base_branch]
        if (corrected := without_refused(git, settled, refused)) is None:
            return False
        head = git.head()
        backup = f"refs/gauntlet/backup/{run.slug}/{run.id}/{head[:10]}"
        git("update-ref", backup, head)
        git("update-ref", "HEAD", corrected, head)
        # Unstaged, so that a line in .gitignore is enough to keep a new file out.
        reset_paths(git, corrected, sorted({each.path for each in found}), {})
        reasons = one_line("; ".join(dict.fromkeys(each.describe() for each in found)))
        self.warn(f"files were taken out of checkpoints, which are kept as {backup}: {reasons}")
        return True

    def objections(self, tree: Tree, content: str) -> list[str]:
        violations = self._violations(tree, content, ["HEAD"])
        lines = [
            f"{each.describe()}; {_SECRET_REMEDY if each.line else _SIZE_REMEDY}."
            for each in violations[:_MOST_LISTED]
        ]
        if len(violations) > _MOST_LISTED:
            lines.append(f"There are {len(violations) - _MOST_LISTED} more like these.")
        return [*lines, _TO_ALLOW] if lines else []

    @property
    def _base_branch(self) -> str:
        return f"refs/heads/{self.run.state.start.base_branch}"

    def _unchecked_since(self) -> str | None:
        """Where the running or crashed attempts began. Earlier commits may be a person's."""
        step = self.run.state.current
        attempts = reversed(step.attempts if step else [])
        unended = list(takewhile(lambda attempt: attempt.end is None, attempts))
        return unended[-1].start.commit if unended else None

    def _violations(self, tree: Tree, content: str, parents: Sequence[str]) -> list[Violation]:
        self._scanner = scanner = self._scanner or Scanner(tree.git, self._rules)
        first, *merged = parents
        bases = [*merged, self.run.state.bases[-1]]
        violations = scanner.violations(content, first, bases)
        # While `sync` merges the base branch, its new files are in the worktree only.
        if violations and (tip := tree.git.resolve(self._base_branch)):
            return scanner.violations(content, first, [*bases, tip])
        return violations
