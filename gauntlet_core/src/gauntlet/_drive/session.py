"""Everything that the parts of one drive share."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from gauntlet._agents.adapter import Usage
from gauntlet._agents.turn import AgentCall
from gauntlet._agents.venue import Venue
from gauntlet._drive.readiness import needs_judge
from gauntlet._errors import GauntletError
from gauntlet._judge.gate import Endpoint
from gauntlet._judge.ladder import Judge
from gauntlet._judge.rung import Scope
from gauntlet._load.assets import Assets
from gauntlet._load.config import Config
from gauntlet._load.pipeline import Pipeline, PipelineLoader
from gauntlet._places import common_git_folder
from gauntlet._plugins import Plugins
from gauntlet._record.recorder import Recorder
from gauntlet._text import digest, display_path, read_text
from gauntlet._workspace import posix
from gauntlet._workspace.artifacts import Artifacts
from gauntlet._workspace.documents import DocumentSync
from gauntlet._workspace.editable import import_env, python_path
from gauntlet._workspace.git import Revision
from gauntlet._workspace.process import ProcessResult, run_process
from gauntlet._workspace.scratch import Copy
from gauntlet._workspace.set_up import SetUp
from gauntlet._workspace.worktree import Worktree
from gauntlet.events import Event

PIPELINE_FILE = "pipeline.yaml"
ASSETS_FOLDER = "assets"


class Session(Venue):
    """Loads the run's frozen pipeline and assets against today's config and plugins."""

    def __init__(
        self, recorder: Recorder, config: Config, plugins: Plugins, *, judged: bool
    ) -> None:
        self.run = run = recorder.run
        super().__init__(
            config, recorder.redactor, checkout=run.root, tree=run.worktree, folder=run.folder
        )
        self.recorder = recorder
        self.python_path = python_path(self.checkout, config.core.worktree.python_path)
        self.cancelled = threading.Event()
        self.plugins = plugins
        self.worktree = Worktree(recorder, config)
        self.set_up = SetUp(recorder, config.core.worktree, self._run_set_up)
        self.artifacts = Artifacts(recorder)
        self.documents = DocumentSync(recorder, self.artifacts, self.worktree)
        self.assets = Assets(run.folder / ASSETS_FOLDER, plugins.asset_folders())
        self._verify_frozen_files()
        self.pipeline = self.load_pipeline()
        self.needs_judge = needs_judge(self.pipeline, config)
        self.judge = self._make_judge() if judged and self.needs_judge else None

    def load_pipeline(self, *further_stages: str) -> Pipeline:
        file, added = self.run.folder / PIPELINE_FILE, self.run.state.added
        loader = PipelineLoader(file, self.config, self.assets, self.plugins)
        return loader.load([*(stage.text for stage in added), *further_stages])

    def scope(self) -> Scope:
        plain, artifacts, approved = super().scope(), self.artifacts, self.run.state.approved
        outside = (self.checkout, common_git_folder(self.checkout) / "gauntlet")
        return attrs.evolve(
            plain,
            protected=(*outside, *plain.protected, *map(artifacts.path, approved)),
            writable=(
                *(artifacts.path(name) for name in artifacts.documents if name not in approved),
                artifacts.agents_folder,
            ),
            readable=(artifacts.folder,),
        )

    def env(self, step: str, endpoint: Endpoint | None) -> dict[str, str]:
        env = super().env(step, endpoint) | {"GAUNTLET_RUN_ID": self.run.id}
        return posix.tagged(env | import_env(self.python_path, self.tree), self.run.process_tag)

    def agent_env(self, call: AgentCall, endpoint: Endpoint | None) -> dict[str, str]:
        identity = self.config.identity(call.profile)
        own_commits = self.worktree.git.commit_env(identity) if call.access != "none" else {}
        return super().agent_env(call, endpoint) | own_commits

    def current_step(self) -> str:
        if self.run.state.current is None:
            raise GauntletError("no step is running")
        return self.run.state.current.key

    def conversation_usage(self, conversation: str) -> Usage:
        return self.run.state.session_usage.get(conversation, Usage())

    def record(self, event: Event) -> None:
        self.recorder.record(event)

    def announce(self, event: Event) -> None:
        self.recorder.announce(event)

    def cancel(self) -> None:
        """Stop the calls that other threads are making."""
        self.cancelled.set()
        posix.end_tagged(self.run.process_tag)

    def step_env(self, step: str, tree: Path) -> dict[str, str]:
        """For a command that runs in `tree`."""
        env = self.env(step, self.judge.endpoint if self.judge else None)
        place = dict.fromkeys(("PWD", "GAUNTLET_REPO_ROOT"), str(tree))
        return env | place | import_env(self.python_path, tree)

    @contextmanager
    def copy(self, revision: Revision) -> Iterator[Copy]:
        """A scratch tree that holds `revision`, and is set up for it."""
        scratch = self.worktree.scratch
        with scratch.take(revision) as tree:
            if self.set_up.ensure(tree) and self.config.core.worktree.setup:
                # What the set-up changes in tracked files, the revision has already.
                scratch.reset(tree, revision)
            yield scratch.furnish(tree, self.redactor.is_secret)

    def spawn(
        self,
        command: str | Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout_s: float | None,
        output: Path,
    ) -> ProcessResult:
        """Run a command, adding its redacted output to the file `output`."""
        redact = self.redactor.text
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("a", buffering=1, encoding="utf-8", errors="replace") as file:

            def log(line: str) -> None:
                file.write(redact(line) + "\n")

            log(f"$ {command if isinstance(command, str) else ' '.join(command)}")
            result = run_process(
                command, cwd=cwd, env=env, deadline=self.deadline(timeout_s), log=log
            )
        return attrs.evolve(result, tail=tuple(map(redact, result.tail)))

    def _run_set_up(self, command: str, tree: Path, output: Path) -> ProcessResult:
        env, timeout_s = self.step_env("setup", tree), self.config.core.worktree.setup_timeout_s
        return self.spawn(command, cwd=tree, env=env, timeout_s=timeout_s, output=output)

    def _verify_frozen_files(self) -> None:
        start = self.run.state.start
        hashes = {f"{ASSETS_FOLDER}/{name}": frozen for name, frozen in start.asset_hashes.items()}
        for name, frozen in (hashes | {PIPELINE_FILE: start.pipeline_hash}).items():
            if digest(read_text(self.run.folder / name)) != frozen:
                raise GauntletError(
                    f"{display_path(self.run.folder / name)} has changed since the run started; "
                    "undo the change, or abort and start a new run"
                )

    def _make_judge(self) -> Judge:
        return Judge(
            self,
            self.plugins,
            self.assets,
            models=self.config.profiles,
            audit=self.run.folder / "judge-audit.jsonl",
            run_id=self.run.id,
            also_required=self.run.state.start.rungs,
        )
