"""The run's own git worktree: made on first use, rebuilt when it vanishes, removed at the end."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from gauntlet import events
from gauntlet._contracts import hookspecs
from gauntlet._contracts.errors import GauntletError, Halt
from gauntlet._contracts.identity import Identity
from gauntlet._contracts.results import Revision
from gauntlet._contracts.text import display_path, write_text
from gauntlet._drive.base_merges import BaseMerges
from gauntlet._drive.tree_helper import TreeHelper
from gauntlet._project.config import Config
from gauntlet._project.plugin_checks import blaming_plugin
from gauntlet._record.recorder import Recorder
from gauntlet._record.redaction import OWN_SECRET
from gauntlet._record.store import RunStore
from gauntlet._workspace import posix
from gauntlet._workspace.git import Git, GitError
from gauntlet._workspace.git_wait import GitTimeouts
from gauntlet._workspace.scratch import ScratchTrees
from gauntlet._workspace.tree import Tree

_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_EDITOR": "true"}


class Worktree:
    def __init__(self, recorder: Recorder, config: Config) -> None:
        self._config = config
        self._settings = config.core.worktree
        self._recorder = recorder
        self._run = run = recorder.run
        # Tagged, so that a git or a hook that outlives its driver is ended with the rest.
        tag = {posix.TAGS: posix.tagged(os.environ, run.process_tag)[posix.TAGS]}
        env = dict.fromkeys(filter(OWN_SECRET.match, os.environ), "") | tag
        self.checkout = Git(run.root, env | _NO_QUESTIONS)
        self.checkout.timeouts = GitTimeouts(
            limit_s=self._settings.git_timeout_s,
            signing_s=self._settings.signing_timeout_s,
            tell=recorder.warn,
        )
        self.tree = Tree(self.checkout, run.worktree, cache(lambda: config.sandbox.git_settings()))
        self.git = self.tree.git
        self.scratch = ScratchTrees(self.tree, lambda tree: [h.kept(tree) for h in self.helpers])
        self.merges = BaseMerges(run, self.tree, self.scratch)
        self.branch = run.state.start.branch
        self._refs = f"{run.slug}/{run.id}"
        self._last_stop = f"refs/gauntlet/recovery/{self._refs}/last-stop"

    @cached_property
    def helpers(self) -> list[TreeHelper]:
        offered, helpers = self._config.plugins.offers(hookspecs.gauntlet_tree_helpers), []
        for name, helper in offered.items():
            with blaming_plugin(offered.providers[name]):
                helpers.append(helper(self._run, self._config, self._recorder.warn_once))
        return helpers

    @property
    def present(self) -> bool:
        return self.tree.present

    @property
    def tip(self) -> str | None:
        """The last commit of the run's branch, if the branch exists."""
        return self.checkout.resolve(f"refs/heads/{self.branch}")

    def relocate(self, store: RunStore) -> None:
        """Choose a new path for the worktree if the repository was moved or copied."""
        run, tree = self._run, self.tree
        # A tree inside the checkout was copied along with it.
        taken = tree.foreign and not tree.path.is_relative_to(run.root)
        if run.state.closed or (tree.present and not taken):
            return
        if taken or tree.path.parent != store.trees / run.slug:
            for old in (tree, *tree.siblings()):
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
        refs = self.checkout.common_folder / "refs"
        (refs / "heads" / f"{self.branch}.lock").unlink(missing_ok=True)

    def commit(self, message: str, author: Identity, paths: Sequence[str] = ()) -> None:
        self.check_commit(paths)
        styled = self._config.commit_message(message)
        try:
            self.git.commit(styled, author, paths, hooks=self._settings.hooks)
        except GitError as error:
            remedy = "`worktree: {hooks: false}` skips hooks that Gauntlet's commits cannot satisfy"
            if styled == message:
                style = "`commit_style: conventional` suits a hook that wants Conventional Commits"
                remedy = f"{style}, and {remedy}"
            problem = f"git refused a commit; fix the cause and resume. In the config, {remedy}"
            raise Halt("precondition", problem, details=error.output.splitlines()[-40:]) from None

    def check_commit(self, paths: Sequence[str] = ()) -> None:
        """Raise `Halt` if a helper objects to a commit of `paths`, or else of all changes."""
        content = self._head_with(paths) if paths else self.tidy(None).tree
        if objections := self.objections(content):
            where = "your copy of the document" if paths else display_path(self.git.path)
            problem = f"the work cannot be committed as it is; correct it in {where} and resume"
            raise Halt("precondition", problem, details=objections)

    def objections(self, content: str | None) -> list[str]:
        """What the helpers have against a git tree of uncommitted work, if there is one."""
        if content is None:
            return []
        return [line for helper in self.helpers for line in helper.objections(self.tree, content)]

    def tidy(self, since: Revision | None) -> Revision:
        """Let the helpers tidy the worktree, and return its revision.

        If nothing has changed `since` a revision, they can skip their slow checks.
        """
        now, all_committed = self.git.status()
        changed = not (all_committed and since and now.commit == since.commit)
        tidied = False
        while any(helper.tidy(self.tree, changed=changed or tidied) for helper in self.helpers):
            tidied = True
        return self.git.revision() if tidied else now

    def variables(self, tree: Path) -> dict[str, str]:
        return {k: v for helper in self.helpers for k, v in helper.variables(tree).items()}

    def snapshot(self) -> str:
        """Save everything in the tree under a new ref, and return the ref."""
        ref = self._unused(f"refs/gauntlet/recovery/{self._refs}/{self._run.journal.length}")
        self.git.snapshot(ref)
        return ref

    def remember_uncommitted(self) -> None:
        """Keep uncommitted work where a rebuild of the worktree will find it."""
        if self.git.revision().dirty:
            self.git.snapshot(self._last_stop)
        else:
            self.git("update-ref", "-d", self._last_stop)

    def remove(self) -> str | None:
        """Remove the trees and the branch; return the ref that keeps any unmerged commits."""
        if self.present:
            self.tree.claim()
            if self.tidy(None).dirty:
                self._recorder.warn(f"uncommitted work is saved as {self.snapshot()}")
            for helper in self.helpers:
                with blaming_plugin(type(helper).__module__):
                    helper.close(self.tree)
        for tree in (*self.tree.siblings(), self.tree):
            tree.remove()
        with suppress(OSError):
            self.git.path.parent.rmdir()
            self.git.path.parents[1].rmdir()
        backup = None
        if tip := self.tip:
            if not self.checkout.contains(f"refs/heads/{self._run.state.start.base_branch}", tip):
                backup = self._unused(f"refs/gauntlet/backup/{self._refs}/branch")
                self.checkout("update-ref", backup, tip)
            self.checkout("branch", "--delete", "--force", self.branch)
        return backup

    def _unused(self, ref: str) -> str:
        """A child that is built again has the slug and the id of the one before it."""
        number, candidate = 1, ref
        while self.checkout.resolve(candidate):
            number += 1
            candidate = f"{ref}-{number}"
        return candidate

    def _head_with(self, paths: Sequence[str]) -> str:
        """The git tree that a commit of only `paths` would have."""
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", "HEAD", env=env)
            self.git("add", "--sparse", "--force", "--", *paths, env=env)
            return self.git("write-tree", env=env)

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
