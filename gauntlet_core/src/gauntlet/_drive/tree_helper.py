"""The base class of plugins that set up and tidy a run's working trees."""

from collections.abc import Callable, Mapping
from pathlib import Path

from gauntlet._contracts.results import ProcessResult
from gauntlet._project.config import Config
from gauntlet._record.run import Run
from gauntlet._workspace.scratch import KeptPaths
from gauntlet._workspace.tree import Tree

RunCommand = Callable[[str, Path, float], ProcessResult]


class TreeHelper:
    """Does what git alone does not for a run's trees, such as installing dependencies.

    One is made for each verb that acts on a run. It has the `run`, the `config`, and `warn`, which
    tells the user something once. Every method does nothing by default. Each is given the
    worktree, or a scratch tree if it says so.
    """

    def __init__(self, run: Run, config: Config, warn: Callable[[str], None]) -> None:
        self.run = run
        self.config = config
        self.warn = warn

    def variables(self, tree: Path) -> Mapping[str, str]:  # noqa: ARG002
        """Return variables to add for each command that runs in `tree`, which may be any tree."""
        return {}

    def prepare(self, tree: Tree, run_command: RunCommand) -> bool:  # noqa: ARG002
        """Make the worktree or a scratch tree ready for commands, unless it is already.

        `run_command(command, output_file, timeout_s)` runs a shell command there. Return whether
        tracked files may have changed. Raise `Fail` if the run's work is at fault, or else `Halt`.
        """
        return False

    def kept(self, tree: Tree) -> KeptPaths:  # noqa: ARG002
        """Return what is to be left in a scratch tree when it is reset."""
        return KeptPaths()

    def tidy(self, tree: Tree, *, changed: bool) -> bool:  # noqa: ARG002
        """See that a commit would hold all of the work and nothing else.

        This is called after every step, so do little unless git sees that something has `changed`.
        Return whether anything was done; if so, all helpers are called again.
        """
        return False

    def check(self, tree: Tree) -> None:
        """Raise `Halt` if the step that has just ended left something that cannot be committed."""

    def objections(self, tree: Tree, content: str) -> list[str]:  # noqa: ARG002
        """Return why the git tree `content` must not be committed on HEAD: a line for each reason.

        Each names a place, a problem and a remedy. An agent that has written files gets them once.
        If any remain after that, or when the run is about to commit, the run halts.
        """
        return []

    def close(self, tree: Tree) -> None:
        """Save whatever should outlast the worktree, which is about to be removed."""
