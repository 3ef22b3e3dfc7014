"""Running a step's commands in the run's trees."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs

from gauntlet import events
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._contracts.errors import Fail
from gauntlet._contracts.policy import Policy
from gauntlet._contracts.results import ProcessResult, Revision
from gauntlet._contracts.text import one_line
from gauntlet._drive.worktree import Worktree
from gauntlet._judge.judge import Judge
from gauntlet._record.recorder import Recorder
from gauntlet._workspace import posix
from gauntlet._workspace.executor import Command
from gauntlet._workspace.scratch import ScratchTree
from gauntlet._workspace.tree import Tree, delete


class Commands:
    """`cancelled` is set once the commands and agents of other threads have been told to stop."""

    def __init__(
        self,
        recorder: Recorder,
        environment: AgentEnvironment,
        worktree: Worktree,
        judge: Judge | None,
    ) -> None:
        self.cancelled = threading.Event()
        self._run = recorder.run
        self._record = recorder.record
        self._warn = recorder.warn_once
        self._environment = environment
        self._sandbox = environment.config.sandbox
        self._worktree = worktree
        self._judge = judge

    def variables(self, step: str, tree: Path) -> dict[str, str]:
        return self._environment.variables(
            step, tree, self._judge.endpoint if self._judge else None
        )

    def run(self, command: Command, *, timeout_s: float | None, output: Path) -> ProcessResult:
        """Run a command, and add its redacted output to the file `output`."""
        redact, processes = self._environment.redactor.text, self._environment.processes
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("a", buffering=1, encoding="utf-8", errors="replace") as file:

            def log(line: str) -> None:
                file.write(redact(line) + "\n")

            text = command.args if isinstance(command.args, str) else " ".join(command.args)
            log(f"$ {text}")
            result = processes.run(command, deadline=processes.deadline(timeout_s), log=log)
            self.stop_if_cancelled()
            if result.exit_code and (blocked := self._sandbox.explain(command, result.tail)):
                remark = f"gauntlet: {blocked}"
                log(remark)
                self._warn(f"`{one_line(redact(text), 60)}` failed, perhaps as {redact(blocked)}")
                result = ProcessResult(result.exit_code, (*result.tail, remark), redact(blocked))
        return attrs.evolve(result, tail=tuple(map(redact, result.tail)))

    def prepare(self, tree: Tree) -> bool:
        """Have the helpers make a tree ready. Return whether its tracked files may have changed."""

        def run_command(args: str, output: Path, timeout_s: float) -> ProcessResult:
            env = self.variables("setup", tree.path)
            policy = Policy(writable=(tree.path,), network=True, installs=True)
            command = Command(args=args, cwd=tree.path, env=env, policy=policy)
            place, shown = str(tree.path), self._environment.redactor.text(args)
            self._record(events.SetUpStarted(tree=place, command=shown))
            started = time.monotonic()
            result = self.run(command, timeout_s=timeout_s, output=output)
            self._record(events.SetUpEnded(tree=place, duration_s=time.monotonic() - started))
            return result

        answers = [helper.prepare(tree, run_command) for helper in self._worktree.helpers]
        return any(answers)

    def prepare_worktree(self) -> None:
        """If the work has broken the set-up, the next step that runs a command says so."""
        with suppress(Fail):
            self.prepare(self._worktree.tree)

    @contextmanager
    def scratch_tree(self, revision: Revision) -> Iterator[ScratchTree]:
        """Reserve a scratch tree that holds `revision`, and is set up for it."""
        worktree = self._worktree
        with worktree.scratch.take(revision) as tree:
            if self.prepare(tree):
                # The revision already has the set-up's changes to tracked files, so undo these.
                worktree.scratch.reset(tree, revision)
            home = tree.beside(".home").path
            delete(home)
            home.mkdir()
            yield ScratchTree(tree.path, home, worktree.git, self._environment.redactor.is_secret)

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise KeyboardInterrupt

    def cancel(self) -> None:
        self.cancelled.set()
        posix.end_tagged(self._run.process_tag)
