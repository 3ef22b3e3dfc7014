"""Landing a run: the merge is built and tested aside, and the checkout only fast-forwards."""

from collections.abc import Callable

from gauntlet import events
from gauntlet._drive.context import StepContext
from gauntlet._drive.session import Session
from gauntlet._errors import Fail, GauntletError, Halt, Stop
from gauntlet._record.recorder import Recorder
from gauntlet._text import digest, display_path, one_line
from gauntlet._workspace.artifacts import Artifacts
from gauntlet._workspace.documents import DocumentSync
from gauntlet._workspace.git import ENGINE, Revision
from gauntlet._workspace.merging import descends
from gauntlet._workspace.scratch import Copy
from gauntlet._workspace.worktree import Worktree


class Landing:
    """`session` makes the session in which to test the merge; with None it goes untested."""

    def __init__(
        self, recorder: Recorder, worktree: Worktree, session: Callable[[], Session] | None
    ) -> None:
        self._recorder = recorder
        self._run = recorder.run
        self._worktree = worktree
        self._git = worktree.checkout
        self._base = worktree.base
        self._artifacts = Artifacts(recorder)
        self._session = session

    def land(self) -> str:
        """Returns the base branch's commit that has the work."""
        tip, published = self._final_commit(), self._published()
        with self._base.reserved(self._tell):
            self._base.require_at_rest()
            before = self._base.commit
            if descends(self._git, before, tip):
                return before
            tree = self._merged_tree(tip, before)
            if tree == self._git.content(Revision(before)):
                return before
            if self._session and tree != self._git.content(Revision(tip)):
                self._test(self._session(), self._git.commit_tree(tree, before, tip))
            after = self._commit(tree, before, tip)
            if self._published() != published:
                raise GauntletError("a document was edited while the merge was made; try again")
            self._base.fast_forward(before, after, self._artifacts)
            return after

    def _published(self) -> list[bytes]:
        paths = map(self._artifacts.published_path, self._artifacts.documents)
        return [path.read_bytes() for path in paths if path.is_file()]

    def _final_commit(self) -> str:
        """The branch's tip, with the person's last edits of the documents."""
        worktree = self._worktree
        worktree.open()
        documents = DocumentSync(self._recorder, self._artifacts, worktree)
        documents.check()
        try:
            documents.adopt()
        except Halt as halt:
            raise GauntletError(halt.message) from None
        if worktree.git.revision().dirty:
            place = display_path(worktree.git.path)
            raise GauntletError(
                f"{place} has uncommitted changes; commit or remove them and try again"
            )
        if worktree.settle(None).dirty:
            worktree.commit("gauntlet: Commit the work itself, and no link to it", ENGINE)
        return worktree.git.head()

    def _merged_tree(self, tip: str, base: str) -> str:
        trial = self._worktree.merger.trial(
            tip,
            base,
            earlier_bases=self._worktree.bases_of(tip),
            work_wins=self._superseded(base),
            landing=True,
        )
        if trial.conflicts:
            names = one_line(", ".join(trial.conflicts), 120)
            remedy = f"`gauntlet sync {self._run.slug}` has the builder resolve that"
            if self._base.has(tip):
                remedy = f"it seems to be merged already, so use `gauntlet clean {self._run.slug}`"
            raise GauntletError(
                f"{self._worktree.branch} conflicts with {self._base.name} in {names}; {remedy}"
            )
        return trial.tree

    def _superseded(self, base: str) -> set[str]:
        """The documents of which the base branch holds only a text that the run has had."""
        paths = {name: self._artifacts.repo_path(name) for name in self._run.state.documents}
        return {
            paths[name]
            for name, history in self._run.state.documents.items()
            if (text := self._git.query("show", f"{base}:{paths[name]}")) is not None
            # Git's output comes without its last newline.
            and {digest(text), digest(text + "\n")} & {synced.hash for synced in history}
        }

    def _test(self, session: Session, merge: str) -> None:
        self._tell(f"{self._base.name} has moved, so the merge is being tested")
        try:
            with session.copy(Revision(merge)) as copy:
                verdict = _retest(session, copy) or _run_test_command(session, copy)
        except Stop as stop:
            output = f" (see {display_path(stop.evidence)})" if stop.evidence else ""
            mend = f"`gauntlet sync {self._run.slug}` has the builder mend that, and "
            raise GauntletError(
                f"{self._base.name} is left as it was, since on the merge {stop.message}{output}; "
                f"{mend if isinstance(stop, Fail) else ''}--no-test lands it all the same"
            ) from None
        self._recorder.warn(f"on the merge with {self._base.name}, {verdict}")

    def _commit(self, tree: str, base: str, tip: str) -> str:
        run, git, name = self._run, self._git, self._base.name
        parents = ["-p", base, "-p", tip]
        message = (
            f"Merge {self._worktree.branch} into {name} (gauntlet finish {run.slug}, run {run.id})"
        )
        if not all(descends(git, base, old) for old in self._worktree.bases_of(tip)):
            # The branch's history would bring back the commits that the person has dropped.
            parents = parents[:2]
            message += "\n\n" + "\n".join(f"- {commit.subject}" for commit in run.state.commits)
            self._tell(f"{name} has been rewritten, so the work lands as one commit")
        message = self._worktree.config.commit_message(message)
        signing = "--gpg-sign" if git.signs else "--no-gpg-sign"
        env = git.commit_env(git.user or ENGINE)
        return git("commit-tree", signing, "-m", message, *parents, tree, env=env)

    def _tell(self, message: str) -> None:
        self._recorder.announce(events.Warned(message=message))


def _retest(session: Session, copy: Copy) -> str | None:
    """The verdict of the last step that ran tests."""
    steps = {step.id: step for stage in session.pipeline.stages for step in stage.steps}
    for state in reversed(session.run.state.steps):
        step = steps[state.id]
        if state.status == "done" and (
            done := step.retest(StepContext(session, step, state, None), copy)
        ):
            return done.note
    return None


def _run_test_command(session: Session, copy: Copy) -> str:
    """For a pipeline that has no step for the tests."""
    if not session.config.sets("test_command"):
        return "no test ran, as the config has no test_command"
    command, output = session.config.values["test_command"], session.run.folder / "landing.txt"
    env = session.step_env("landing", copy.tree)
    result = session.spawn(command, cwd=copy.tree, env=env, timeout_s=None, output=output)
    if result.exit_code != 0:
        raise Fail(f"`{one_line(command, 80)}` exited {result.exit_code}", evidence=output)
    return f"`{one_line(command, 80)}` passed"
