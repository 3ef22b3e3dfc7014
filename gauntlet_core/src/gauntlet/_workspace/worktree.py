"""The run's own git worktree: made on first use, rebuilt when it vanishes, removed at the end."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gauntlet import events
from gauntlet._agents.redaction import OWN_SECRET
from gauntlet._errors import GauntletError, Halt
from gauntlet._load.config import Config
from gauntlet._places import common_git_folder
from gauntlet._record.recorder import Recorder
from gauntlet._record.store import RunStore
from gauntlet._text import display_path, one_line, write_text
from gauntlet._workspace import dependencies, posix
from gauntlet._workspace.base_branch import BaseBranch
from gauntlet._workspace.git import Git, GitError, Identity, Revision
from gauntlet._workspace.keeping import keep_ignored
from gauntlet._workspace.made import Made
from gauntlet._workspace.merging import Merger, Trial, descends
from gauntlet._workspace.patience import Patience
from gauntlet._workspace.scratch import ScratchTrees
from gauntlet._workspace.tree import Tree

_GITLINK = "160000"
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
        bases, documents = self._run.state.bases, self._run.document_paths
        return self.merger.trial(work, base, earlier_bases=bases, work_wins=documents)

    def comparable(self, earlier: str, later: str) -> str:
        """`earlier`, with the base merged in if only `later` has that, as it is no one's work."""
        first, *merged = self._run.state.bases
        if not merged or not descends(self.git, earlier, first):
            return earlier
        later = self.git.resolve(later) or "HEAD"
        base = next((each for each in reversed(merged) if descends(self.git, later, each)), first)
        return earlier if descends(self.git, earlier, base) else self.with_base(earlier, base).tree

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
        while self._untrack_what_is_not_work() | self._absorb_new_repositories():
            changed = True
        return self.git.revision() if changed else now

    def _untrack_what_is_not_work(self) -> bool:
        """An agent's own `git add` takes in what set-up made, and links to nested repositories."""
        base = self._run.state.bases[-1]
        listing = self.git("diff-index", "--cached", "-z", "--no-renames", "--diff-filter=AT", base)
        added = {name: mode for mode, name in re.findall(r":\d+ (\d+)[^\0]*\0([^\0]+)", listing)}
        made = Made.load(self.tree).unignored
        names = made.keys() & {str(p) for name in added for p in (name, *Path(name).parents)}
        if links := {name for name, mode in added.items() if mode == _GITLINK}:
            nested = {name for name in links if (self.git.path / name / ".git").exists()}
            names |= nested - set(dependencies.submodules(self.git))
        if names:
            literal = (f":(literal){name}" for name in names)
            self.git("rm", "--quiet", "-r", "--cached", "--force", "--sparse", "--", *literal)
        return bool(names)

    def _absorb_new_repositories(self) -> bool:
        """Scaffolders run `git init`, after which git would commit a link in place of the files."""
        untracked = self.git("ls-files", "--others", "--exclude-standard", "-z").split("\0")
        nested = [name for name in untracked if name.endswith("/")]
        for name in nested:
            kept = Path(tempfile.mkdtemp(prefix="nested-git-", dir=self._run.folder))
            shutil.move(self.git.path / name / ".git", kept)
            moved = f"its .git is now in {self._run.relative(kept)}"
            self._recorder.warn(f"{name} had been made a repository of its own; {moved}")
        return bool(nested)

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
