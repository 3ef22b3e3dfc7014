"""Where agents work: their tree, their variables, and the run that records them, if any."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import attrs

from gauntlet import events
from gauntlet._contracts.gate import Endpoint
from gauntlet._project.config import Config
from gauntlet._record.recorder import Recorder
from gauntlet._record.redaction import OWN_SECRET, Redactor
from gauntlet._workspace import posix
from gauntlet._workspace.git import Git
from gauntlet._workspace.process import ProcessRunner


@attrs.frozen(kw_only=True)
class AgentEnvironment:
    """Agents work in `tree`, and their transcripts go under `folder`.

    Outside a run, as for `gauntlet judge check`, there is no `recorder`. `tree_variables` gives
    what plugins add to the variables of a command in a tree.
    """

    config: Config
    redactor: Redactor
    checkout: Git
    tree: Path
    folder: Path
    recorder: Recorder | None = None
    tree_variables: Callable[[Path], Mapping[str, str]] = lambda _: {}
    processes: ProcessRunner = attrs.field(init=False)

    @processes.default
    def _process_runner(self) -> ProcessRunner:
        return ProcessRunner(self.config.sandbox, self.config.core.suspend_credit_cap_s)

    def variables(self, step: str, tree: Path, endpoint: Endpoint | None) -> dict[str, str]:
        """Return the variables of a step's command in `tree`. `endpoint` leads to the judge."""
        env = {name: value for name, value in os.environ.items() if not OWN_SECRET.match(name)}
        env |= {"GAUNTLET_STEP_ID": step, "GAUNTLET_REPO_ROOT": str(tree), "PWD": str(tree)}
        env |= {**self.config.sandbox.variables(tree), **self.tree_variables(tree)}
        if endpoint:
            env |= {
                "GAUNTLET_JUDGE_URL": endpoint.url,
                "GAUNTLET_JUDGE_TOKEN": endpoint.token,
                "GAUNTLET_JUDGE_MODE": "unattended",
            }
        self.redactor.learn(env)
        if self.recorder:
            run = self.recorder.run
            env = posix.tagged(env | {"GAUNTLET_RUN_ID": run.id}, run.process_tag)
        return env

    def record(self, event: events.Event) -> None:
        if self.recorder:
            self.recorder.record(event)
