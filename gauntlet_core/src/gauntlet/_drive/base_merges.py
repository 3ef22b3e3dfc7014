"""Merges of the base branch into a run."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from gauntlet._contracts.text import write_text
from gauntlet._record.run import Run
from gauntlet._workspace.merging import Merger, TrialMerge
from gauntlet._workspace.scratch import ScratchTrees
from gauntlet._workspace.tree import Tree


class BaseMerges:
    def __init__(self, run: Run, tree: Tree, scratch: ScratchTrees) -> None:
        self._run = run
        self._tree = tree
        self._git = tree.git
        self._merger = Merger(tree.checkout, scratch)

    def landing(self, work: str, base: str, work_wins: Collection[str]) -> TrialMerge:
        """What the commit `base` would be with the commit `work` merged into it."""
        bases = self.bases_of(work)
        return self._merger.trial(
            work, base, earlier_bases=bases, work_wins=work_wins, landing=True
        )

    def with_base(self, work: str, base: str) -> TrialMerge:
        """What the commit `work` would be with the commit `base` merged into it."""
        bases, own = self.bases_of(work), self._own_files(work)
        return self._merger.trial(work, base, earlier_bases=bases, work_wins=own)

    def _own_files(self, work: str) -> set[str]:
        """The run's documents and its agents' notes, which no other side's version replaces."""
        folder = f"{self._run.state.start.folder}/artifacts"
        notes = self._tree.checkout("ls-tree", "-r", "-z", "--name-only", work, "--", folder)
        return {*self._run.document_paths, *notes.split("\0")[:-1]}

    def bases_of(self, work: str) -> list[str]:
        """The commits of the base branch that `work` has taken in, even by hand, in order."""
        git, first = self._tree.checkout, self._run.state.start.base_commit
        recorded = {commit.sha: commit.merged for commit in self._run.state.commits}
        once_on_base = (
            git.query("rev-list", "-g", f"refs/heads/{self._run.state.start.base_branch}") or ""
        ).split()
        history = git("rev-list", "--reverse", "--first-parent", "--parents", f"{first}..{work}")
        bases = [first]
        for commit, *parents in map(str.split, history.splitlines()):
            by_hand = [parent for parent in parents[1:] if parent in once_on_base]
            bases += [merged] if (merged := recorded.get(commit)) else by_hand
        return [base for base in bases if git.contains(work, base)]

    def comparable(self, earlier: str, later: str) -> str:
        """Return what to diff `later` against, so that merges from the base are left out."""
        state = self._run.state
        if len(state.bases) == 1 or not self._git.contains(earlier, state.bases[0]):
            return earlier
        later = self._git.resolve(later) or "HEAD"
        for commit in reversed(state.commits):
            if commit.merged and self._git.contains(later, commit.sha):
                has_it = self._git.contains(earlier, commit.sha) or earlier == commit.merged
                return earlier if has_it else self.with_base(earlier, commit.merged).tree
        return earlier

    def start(self, commit: str, since: str | None) -> list[str]:
        """Stage a merge of the base, or of other work `since` a commit. Return the conflicts."""
        head = self._git.head()
        earlier = [since] if since else self.bases_of(head)
        trial = self._merger.trial(
            head, commit, earlier_bases=earlier, work_wins=self._own_files(head)
        )
        self._git("read-tree", "--reset", "-u", trial.tree)
        if (self._git.path / ".gitmodules").exists():
            # Otherwise the next commit would put each submodule back to its old commit.
            self._git("submodule", "--quiet", "update")
        return trial.conflicts

    @contextmanager
    def concluding(self, base: str | None) -> Iterator[None]:
        """A commit that is made meanwhile has `base`, if there is one, as its second parent."""
        file = self._tree.own_file("MERGE_HEAD")
        if base:
            write_text(file, f"{base}\n")
        try:
            yield
        finally:
            if base:
                file.unlink(missing_ok=True)
