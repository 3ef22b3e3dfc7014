"""Everything that the parts of one drive share."""

import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast

import attrs

from gauntlet._agents.budget import Budget
from gauntlet._agents.call import Caller, parse_reply
from gauntlet._agents.judge import Judge, RungContext, Scope, ToolCall
from gauntlet._agents.turn import AgentCall
from gauntlet._drive.readiness import load_rungs, needs_judge
from gauntlet._errors import GauntletError
from gauntlet._load.assets import Assets
from gauntlet._load.config import CONFIG_FILE, Config
from gauntlet._load.pipeline import PipelineLoader
from gauntlet._plugins import Plugins
from gauntlet._record.recorder import Recorder
from gauntlet._text import digest, display_path, read_text
from gauntlet._workspace import posix
from gauntlet._workspace.artifacts import Artifacts
from gauntlet._workspace.documents import DocumentSync
from gauntlet._workspace.process import ProcessResult, run_process
from gauntlet._workspace.worktree import Worktree

T = TypeVar("T")

PIPELINE_FILE = "pipeline.yaml"
ASSETS_FOLDER = "assets"


class Session:
    """Loads the run's frozen pipeline and assets against today's config and plugins."""

    def __init__(
        self, recorder: Recorder, config: Config, plugins: Plugins, *, judged: bool
    ) -> None:
        self.recorder = recorder
        self.config = config
        self.plugins = plugins
        self.run = run = recorder.run
        self.worktree = Worktree(recorder)
        self.artifacts = Artifacts(recorder)
        self.documents = DocumentSync(recorder, self.artifacts)
        self.assets = Assets(run.folder / ASSETS_FOLDER, plugins.asset_folders())
        self._verify_frozen_files()
        loader = PipelineLoader(run.folder / PIPELINE_FILE, config, self.assets, plugins)
        self.pipeline = loader.load()
        self.needs_judge = needs_judge(self.pipeline, config)
        self.judge = self._make_judge() if judged and self.needs_judge else None

    def scope(self) -> Scope:
        """The limits on a writing agent, as of now."""
        root, start = self.run.worktree, self.run.state.start
        assets = root / self.config.core.asset_root
        # With `asset_root: .` the prompts and pipelines are the project's own source.
        protected = [self.run.root, root / Path(CONFIG_FILE).parent, assets / "policy.yaml"]
        if assets != root:
            protected.append(assets)
        protected += map(self.artifacts.path, self.run.state.approved)
        return Scope(
            root=root,
            protected=tuple(protected),
            writable=tuple(
                root / start.folder / name
                for name in self.artifacts.documents
                if name not in self.run.state.approved
            ),
            readable=(self.artifacts.folder,),
        )

    def env(self, step: str) -> dict[str, str]:
        """The environment of a step's child processes."""
        env = {k: v for k, v in os.environ.items() if not k.startswith("GAUNTLET_JUDGE_")}
        env |= {
            "GAUNTLET_RUN_ID": self.run.id,
            "GAUNTLET_STEP_ID": step,
            "GAUNTLET_REPO_ROOT": str(self.run.worktree),
            "PWD": str(self.run.worktree),
        }
        if self.judge and (endpoint := self.judge.endpoint):
            env |= {
                "GAUNTLET_JUDGE_URL": endpoint.url,
                "GAUNTLET_JUDGE_TOKEN": endpoint.token,
                "GAUNTLET_JUDGE_MODE": "unattended",
            }
        self.recorder.redactor.learn(env)
        return posix.tagged(env, self.run.process_tag)

    def spawn(
        self,
        command: str | Sequence[str],
        *,
        env: Mapping[str, str],
        timeout_s: float | None,
        output: Path,
    ) -> ProcessResult:
        """Run a command in the worktree, adding its redacted output to the file `output`."""
        redact = self.recorder.redactor.text
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("a", buffering=1, encoding="utf-8", errors="replace") as file:

            def log(line: str) -> None:
                file.write(redact(line) + "\n")

            log(f"$ {command if isinstance(command, str) else ' '.join(command)}")
            result = run_process(
                command, cwd=self.run.worktree, env=env, timeout_s=timeout_s, log=log
            )
        return attrs.evolve(result, tail=tuple(map(redact, result.tail)))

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
        context = RungContext(config=self.config, assets=self.assets, ask=self._ask_for_judge)
        return Judge(
            load_rungs(self.plugins, context, also_required=self.run.state.start.rungs),
            scope=self.scope,
            timeout_s=self.config.core.judge.timeout_s,
            audit=self.run.folder / "judge-audit.jsonl",
            redactor=self.recorder.redactor,
            run_id=self.run.id,
        )

    def _ask_for_judge(self, call: ToolCall, profile: str, prompt: str, returns: type[T]) -> T:
        step, adapter = self.run.state.current, self.config.profile(profile)
        if step is None:
            raise GauntletError(f"no step is running, so {call.tool} cannot be weighed")
        key = f"judge/{uuid.uuid4().hex[:12]}"
        question = AgentCall(
            step=step.key,
            key=key,
            profile=profile,
            adapter=adapter,
            prompt=prompt,
            access="none",
            effort=adapter.effort,
            timeout_s=min(adapter.timeout_s, 0.9 * self.config.core.judge.timeout_s),
        )
        caller = Caller(
            self,
            question,
            folder=self.run.folder / key,
            budget=Budget(None),
            returns=returns,
            repairs=0,
            retries=0,
        )
        return cast("T", parse_reply(caller.complete(), returns))
