"""What a plugin is given in order to put a done run's work on its base branch."""

from collections.abc import Callable, Collection
from pathlib import Path

from gauntlet import events
from gauntlet._contracts.errors import Fail, GauntletError, Halt
from gauntlet._contracts.identity import ENGINE
from gauntlet._contracts.policy import Policy
from gauntlet._contracts.results import Revision
from gauntlet._contracts.text import display_path, one_line
from gauntlet._drive.commands import Commands
from gauntlet._drive.documents import DocumentSync
from gauntlet._drive.engine import step_named
from gauntlet._drive.session import Session
from gauntlet._drive.step_context import StepContext
from gauntlet._drive.worktree import Worktree
from gauntlet._project.config import Config
from gauntlet._record.artifacts import Artifacts
from gauntlet._record.recorder import Recorder
from gauntlet._record.run import Run
from gauntlet._workspace.executor import Command
from gauntlet._workspace.git import Git
from gauntlet._workspace.merging import TrialMerge

_FALLBACK_TIMEOUT_S = 3600


class Landing:
    """Passed to the hooks `gauntlet_land` and `gauntlet_is_landed`, while the run is locked.

    `git` runs in the user's checkout. `tip` is the last commit of the run's branch. `may_test` is
    False if the user has asked for no tests.
    """

    def __init__(
        self,
        recorder: Recorder,
        config: Config,
        worktree: Worktree,
        *,
        tip: str,
        open_session: Callable[[], Session] | None = None,
    ) -> None:
        self.run: Run = recorder.run
        self.config = config
        self.git: Git = worktree.checkout
        self.artifacts: Artifacts = Artifacts(
            recorder.run, recorder.redactor, config.plugins.documents()
        )
        self.tip = tip
        self.may_test: bool = open_session is not None
        self._recorder = recorder
        self._merges = worktree.merges
        self._open_session = open_session

    @property
    def bases(self) -> list[str]:
        """The commits of the base branch that the work has taken in, in order."""
        return self._merges.bases_of(self.tip)

    def trial_merge(self, base: str, *, work_wins: Collection[str] = ()) -> TrialMerge:
        """Merge the work into the commit `base`, in the scratch tree, and return the result.

        In the paths `work_wins`, a conflict is settled in favour of the work. What has been dropped
        from the base since the run took it in stays dropped.
        """
        return self._merges.landing(self.tip, base, work_wins)

    def test(self, commit: str, *, fallback: str | None = None) -> str | None:
        """Run the run's last test step on `commit`, in the scratch tree, and return its note.

        If the run has no such step, this runs the shell command `fallback`, or returns None. Raises
        `Fail` if the tests fail, and `Halt` if they cannot run.
        """
        if self._open_session is None:
            return None
        session = self._open_session()
        with session.commands.scratch_tree(Revision(commit)) as scratch:
            for state in reversed([step for step in self.run.state.steps if step.status == "done"]):
                step = step_named(session.pipeline, state.id)
                if done := step.retest(StepContext(session, step, state, None), scratch):
                    return done.note
            return fallback and self._run_fallback(fallback, session.commands, scratch.tree)

    def warn(self, message: str) -> None:
        """Tell the user something that stays in the run's `warnings`."""
        self._recorder.warn(message)

    def tell(self, message: str) -> None:
        """Tell the user something that is not stored, such as what is being waited for."""
        self._recorder.announce(events.Warned(message=message))

    def _run_fallback(self, args: str, commands: Commands, tree: Path) -> str:
        output, shown = self.run.folder / "landing.txt", f"`{one_line(args, 80)}`"
        env, policy = commands.variables("landing", tree), Policy(writable=(tree,))
        command = Command(args=args, cwd=tree, env=env, policy=policy)
        result = commands.run(command, timeout_s=_FALLBACK_TIMEOUT_S, output=output)
        if result.timed_out:
            raise Halt("timeout", f"{shown} was ended after an hour", evidence=output)
        if result.exit_code != 0:
            raise Fail(f"{shown} exited {result.exit_code}", evidence=output)
        return f"{shown} passed"


def final_commit(worktree: Worktree, documents: DocumentSync) -> str:
    """Commit the user's last edits of the documents, and return the branch's tip."""
    worktree.open()
    documents.check()
    try:
        documents.adopt()
        if worktree.git.revision().dirty:
            place = display_path(worktree.git.path)
            raise GauntletError(
                f"{place} has uncommitted changes; commit or remove them and try again"
            )
        if worktree.tidy(None).dirty:
            worktree.commit("gauntlet: Tidy the branch before it lands", ENGINE)
    except Halt as halt:
        raise GauntletError(halt.message) from None
    return worktree.git.head()
