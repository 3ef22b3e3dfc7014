"""The run's own git worktree: made on first use, rebuilt when it vanishes, removed at the end."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from gauntlet import events
from gauntlet._agents.redaction import OWN_SECRET
from gauntlet._errors import GauntletError, Halt
from gauntlet._load.config import Config
from gauntlet._places import common_git_folder
from gauntlet._record.recorder import Recorder
from gauntlet._record.store import RunStore
from gauntlet._text import display_path, one_line, write_text
from gauntlet._workspace import posix
from gauntlet._workspace.base_branch import BaseBranch
from gauntlet._workspace.git import Git, GitError, Identity, Revision
from gauntlet._workspace.keeping import keep_ignored
from gauntlet._workspace.made import Made
from gauntlet._workspace.merging import Merger, Trial, descends
from gauntlet._workspace.patience import Patience
from gauntlet._workspace.scratch import ScratchTrees
from gauntlet._workspace.tidying import absorb_repositories, untrack_what_is_not_work
from gauntlet._workspace.tree import Tree

_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_EDITOR": "true"}


class Worktree:
    def __init__(self, recorder: Recorder, config: Config) -> None:
        self.config = config
        self._settings = config.core.worktree
        self._recorder = recorder
        self._run = run = recorder.run
        # Tagged, so that a git or a hook that outlives its driver is ended with the rest.
        tag = {posix.TAGS: posix.tagged(os.environ, run.process_tag)[posix.TAGS]}
        env = dict.fromkeys(filter(OWN_SECRET.match, os.environ), "") | tag
        self.checkout = Git(run.root, env | _NO_QUESTIONS)
        self.checkout.patience = Patience(
            limit_s=self._settings.git_timeout_s,
            signing_s=self._settings.signing_timeout_s,
            tell=recorder.warn,
        )
        self.tree = Tree(self.checkout, run.worktree)
        self.git = self.tree.git
        self.scratch = ScratchTrees(self.tree)
        self.merger = Merger(self.checkout, self.scratch)
        self.base = BaseBranch(self.checkout, run.state.start.base_branch)
        self.branch = run.state.start.branch
        self._refs = f"{run.slug}/{run.id}"
        self._last_stop = f"refs/gauntlet/recovery/{self._refs}/last-stop"

    @property
    def present(self) -> bool:
        return self.tree.present

    @property
    def tip(self) -> str | None:
        """The last commit of the run's branch, if the branch exists."""
        return self.checkout.resolve(f"refs/heads/{self.branch}")

    def relocate(self, store: RunStore) -> None:
        """Give the run a new place for its worktree, unless the one that it has will do."""
        run, tree = self._run, self.tree
        # A tree inside the checkout was copied along with it.
        taken = tree.foreign and not tree.path.is_relative_to(run.root)
        if run.state.closed or (tree.present and not taken):
            return
        if taken or tree.path.parent != store.trees / run.slug:
            for old in (tree, *tree.companions()):
                if taken or old is tree or old.foreign:
                    old.unregister()
                else:
                    old.remove()
            path = store.unused_worktree(run.slug, run.id)
            self._recorder.record(events.WorktreeMoved(path=str(path)))

    def open(self) -> None:
        """Make sure that the worktree exists and is on the run's branch."""
        if not self.present:
            self._create()
            return
        self.tree.claim()
        if self.git.branch() != self.branch:
            raise GauntletError(
                f"the run's worktree has left its branch; run `git -C "
                f"{display_path(self.git.path)} switch {self.branch}` and try again"
            )

    def unlock(self) -> None:
        """Remove the locks of a dead driver's git. Its processes must have been ended."""
        self.tree.unlock()
        refs = common_git_folder(self._run.root) / "refs"
        (refs / "heads" / f"{self.branch}.lock").unlink(missing_ok=True)

    def commit(self, message: str, author: Identity, paths: Sequence[str] = ()) -> None:
        if not paths:
            self.settle(None)
        styled = self.config.commit_message(message)
        try:
            self.git.commit(styled, author, paths, hooks=self._settings.hooks)
        except GitError as error:
            details = error.output.splitlines()[-40:]
            raise Halt("precondition", self.refusal("resume"), details=details) from None

    def with_base(self, work: str, base: str) -> Trial:
        """What the commit `work` would be with the commit `base` merged into it."""
        bases, documents = self.bases_of(work), self._run.document_paths
        return self.merger.trial(work, base, earlier_bases=bases, work_wins=documents)

    def bases_of(self, work: str) -> list[str]:
        """The commits of the base branch that `work` has taken in, even by hand, in order."""
        git, first = self.checkout, self._run.state.start.base_commit
        recorded = {commit.sha: commit.merged for commit in self._run.state.commits}
        once_on_base = (git.query("rev-list", "-g", f"refs/heads/{self.base.name}") or "").split()
        history = git("rev-list", "--reverse", "--first-parent", "--parents", f"{first}..{work}")
        bases = [first]
        for commit, *parents in map(str.split, history.splitlines()):
            by_hand = [parent for parent in parents[1:] if parent in once_on_base]
            bases += [merged] if (merged := recorded.get(commit)) else by_hand
        return [base for base in bases if descends(git, work, base)]

    def comparable(self, earlier: str, later: str) -> str:
        """`earlier`, with the base merged in if only `later` has that, as it is no one's work."""
        state = self._run.state
        if len(state.bases) == 1 or not descends(self.git, earlier, state.bases[0]):
            return earlier
        later = self.git.resolve(later) or "HEAD"
        for commit in reversed(state.commits):
            if commit.merged and descends(self.git, later, commit.sha):
                has_it = descends(self.git, earlier, commit.sha) or earlier == commit.merged
                return earlier if has_it else self.with_base(earlier, commit.merged).tree
        return earlier

    def start_merge(self, base: str) -> list[str]:
        """Stage the merge of a commit of the base; return the files that have conflicts."""
        trial = self.with_base(self.git.head(), base)
        self.git("read-tree", "--reset", "-u", trial.tree)
        if (self.git.path / ".gitmodules").exists():
            # Left at its old commit, a submodule would be committed as that again.
            self.git("submodule", "--quiet", "update")
        return trial.conflicts

    @contextmanager
    def merging(self, base: str | None) -> Iterator[None]:
        """A commit that is made meanwhile has `base`, if there is one, as its second parent."""
        file = self.tree.own_file("MERGE_HEAD")
        if base:
            write_text(file, f"{base}\n")
        try:
            yield
        finally:
            if base:
                file.unlink(missing_ok=True)

    def refusal(self, retry: str) -> str:
        """What to tell a person whose git has refused a commit."""
        remedies = "`worktree: {hooks: false}` skips hooks that Gauntlet's commits cannot satisfy"
        if self.config.core.commit_style == "plain":
            style = "`commit_style: conventional` suits a hook that wants Conventional Commits"
            remedies = f"{style}, and {remedies}"
        return f"git refused a commit; fix the cause and {retry}. In the config, {remedies}"

    def settle(self, since: Revision | None) -> Revision:
        """See that a commit would hold all of the work and nothing else; return the revision."""
        released = Made.load(self.tree).release_edited(self.tree)
        now, all_committed = self.git.look()
        if all_committed and not released and since and now.commit == since.commit:
            return now
        changed = False
        while self._tidy():
            changed = True
        return self.git.revision() if changed else now

    def _tidy(self) -> bool:
        untracked = untrack_what_is_not_work(self.tree, self._run.state.bases[-1])
        absorbed = absorb_repositories(self.tree, self._run.folder)
        for name, place in absorbed.items():
            moved = f"its .git is now in {self._run.relative(place)}"
            self._recorder.warn(f"{name} had been made a repository of its own; {moved}")
        return untracked or bool(absorbed)

    def check_submodules(self) -> None:
        """What is done inside one is in no diff and no commit, and goes when the worktree does."""
        if not (self.git.path / ".gitmodules").exists():
            return
        status = self.git("status", "--porcelain=v2", "-z")
        for flags, name in re.findall(r"(?:^|\0)1 .. S(...)(?: \w+){5} ([^\0]+)", status):
            if "M" in flags:
                raise Halt(
                    "precondition",
                    f"files of the submodule {name} were edited, which a run can neither review "
                    "nor commit; undo that, or commit and push them there, and resume",
                )
            warning = f"the submodule {name} has new files or commits; push any that you need"
            if flags != "..." and warning not in self._run.state.warnings:
                self._recorder.warn(warning)

    def snapshot(self) -> str:
        """Save everything in the tree under a new ref, and return the ref."""
        ref = f"refs/gauntlet/recovery/{self._refs}/{self._run.journal.length}"
        while self.git.resolve(ref):
            ref += "b"
        self.git.snapshot(ref)
        return ref

    def remember_uncommitted(self) -> None:
        """Keep uncommitted work where a rebuild of the worktree will find it."""
        if self.git.revision().dirty:
            self.git.snapshot(self._last_stop)
        else:
            self.git("update-ref", "-d", self._last_stop)

    def remove(self, store: RunStore) -> str | None:
        """Remove the trees and the branch; return the ref that keeps any unmerged commits."""
        if self.present:
            self.tree.claim()
            if self.settle(None).dirty:
                self._recorder.warn(f"uncommitted work is saved as {self.snapshot()}")
            folder = store.kept(self._run.slug, self._run.id)
            if kept := one_line(", ".join(keep_ignored(self.tree, folder)), 200):
                self._recorder.warn(f"files that git ignores are kept in {folder}: {kept}")
        for tree in (*self.tree.companions(), self.tree):
            tree.remove()
        with suppress(OSError):
            self.git.path.parent.rmdir()
            self.git.path.parents[1].rmdir()
        backup = None
        if tip := self.tip:
            if not descends(self.checkout, f"refs/heads/{self.base.name}", tip):
                backup = f"refs/gauntlet/backup/{self._refs}/branch"
                self.checkout("update-ref", backup, tip)
            self.checkout("branch", "--delete", "--force", self.branch)
        return backup

    def _create(self) -> None:
        if self.git.path.is_relative_to(self._run.root):
            write_text(self.git.path.parents[1] / ".gitignore", "*\n")
        if not self.tip:
            self.checkout("branch", "--no-track", self.branch, self._run.state.last_commit)
        self.tree.create(self.branch, hooks=self._settings.hooks)
        if self.git.query("config", "--bool", "core.sparseCheckout") == "true":
            self.git("sparse-checkout", "add", self._run.state.start.folder)
        if self._run.state.current:
            head = self.git.head()
            if self.git.resolve(f"{self._last_stop}^1") == head:
                self.git.restore(Revision(head, f"{self._last_stop}^{{tree}}"))
            self._recorder.warn("the worktree had vanished and was rebuilt as of the last stop")
        self.tree.claim()
