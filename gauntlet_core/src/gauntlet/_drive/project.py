"""A repository that uses Gauntlet: its config, assets, pipelines and runs."""

from __future__ import annotations

import pkgutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import attrs

from gauntlet._contracts.adapter import Adapter, AgentError
from gauntlet._contracts.errors import GauntletError, Halt
from gauntlet._contracts.usage import Usage
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.plugins import Plugins, disabled_plugins
from gauntlet._record.run import Run
from gauntlet._record.store import RunStore, private_folder
from gauntlet._workspace.git import Git
from gauntlet._workspace.paths import find_checkout

# The engine and the judge are imported by the methods that use them, as `status` needs neither.
if TYPE_CHECKING:
    from gauntlet._agents.environment import AgentEnvironment
    from gauntlet._contracts.tool_calls import Scope
    from gauntlet._drive.readiness import Readiness
    from gauntlet._judge.judge import Judge
    from gauntlet._project.pipeline import Pipeline

T = TypeVar("T")


class Project:
    """A repository that uses Gauntlet. `root` is the top of the user's checkout.

    `fallback_profiles` are agent profiles, as a config writes them, for the names that it lacks.
    """

    def __init__(
        self,
        root: Path,
        plugins: Plugins | None = None,
        fallback_profiles: Mapping[str, Any] | None = None,
    ) -> None:
        self.root = root.resolve()
        self.plugins = (plugins or Plugins()).without(disabled_plugins(self.root))
        self.fallback_profiles = dict(fallback_profiles or {})

    @classmethod
    def find(cls, start: Path | None = None, plugins: Plugins | None = None) -> Self:
        """The project around `start`, by default the current folder, even from a run's worktree."""
        return cls(find_checkout(start), plugins)

    @cached_property
    def config(self) -> Config:
        return Config(self.root, self.plugins, self.fallback_profiles)

    @cached_property
    def assets(self) -> Assets:
        return Assets(self.root / self.config.core.asset_root, self.plugins.asset_folders())

    def with_assets(self, stand_ins: Mapping[str, Path]) -> Self:
        """This project as it would be with these files in place of the assets of those names."""
        project = type(self)(self.root, self.plugins, self.fallback_profiles)
        project.assets = self.assets.overriding(stand_ins)
        return project

    def require_sound_plugins(self) -> None:
        self.plugins.require_loaded()

    def pipeline(self, source: str | Path) -> Pipeline:
        """Load and check a pipeline: the asset of that name, or the file at that path."""
        from gauntlet._project.pipeline import PipelineLoader

        self.require_sound_plugins()
        if isinstance(source, str):
            short = self.assets.own_path(f"pipelines/{source}.yml")
            source = short if short.is_file() else self.assets.path(f"pipelines/{source}.yaml")
        return PipelineLoader(source, self.config, self.assets).load()

    def assess(self, pipeline: Pipeline, *, judged: bool = True) -> Readiness:
        """Check the profiles and the judge that a pipeline needs, without calling a model."""
        from gauntlet._drive.readiness import assess, needs_judge

        if not judged or not needs_judge(pipeline, self.config):
            return assess(pipeline, self.config, self.root, {})
        with self.judge(models=self.config.profiles) as judge:
            return assess(pipeline, self.config, self.root, judge.rungs)

    def python_path(self) -> list[str]:
        """The folders of a working tree that its commands are to import Python modules from."""
        # Released as a method here, though a plugin now does the work.
        folders = pkgutil.resolve_name("gauntlet_trees.editable:python_path")
        return list(folders(self.root, self.config.core.worktree.python_path))

    def redacted(self, text: str) -> str:
        """The text without secrets, as a run would store it."""
        return self.config.redactor().text(text)

    def scope(self, tree: Path | None = None) -> Scope:
        """What an agent may touch in a working tree of this project, by default the checkout."""
        from gauntlet._judge.scope import scope_of

        return scope_of(tree or self.root, self.config)

    @contextmanager
    def judge(
        self,
        *,
        assets: Mapping[str, Path] | None = None,
        models: Mapping[str, Adapter] | None = None,
        audit: Path | None = None,
        run_id: str | None = None,
        writable: Iterable[Path] = (),
    ) -> Iterator[Judge]:
        """A judge of the checkout, outside any run. `plugins.serving` gives it an endpoint.

        `assets` are files that stand in for those names. A rung that consults a model is used only
        if `models` has its profile. `writable` paths are so even among Gauntlet's own files.
        """
        from gauntlet._agents.single_turn import create_judge
        from gauntlet._judge.audit import Audit

        self.require_sound_plugins()
        scope = attrs.evolve(self.scope(), writable=tuple(writable))
        with tempfile.TemporaryDirectory(prefix="gauntlet-judge-") as folder:
            environment = self._environment(Path(folder))
            yield create_judge(
                environment,
                self.assets.overriding(assets or {}),
                scope=lambda: scope,
                models=models or {},
                audit=Audit(audit, run_id, environment.redactor),
            )

    def ask(self, profile: str, prompt: str, returns: type[T], *, log: Path) -> tuple[T, Usage]:
        """One turn with no tools and no retry, outside any run. Its transcript goes to `log`."""
        from gauntlet._agents.single_turn import ask_once, question

        call = question(profile, self.config.profile(profile), prompt, step="", key=log.name)
        environment, spent = self._environment(log.parent), list[Usage]()
        with self.judge() as judge, self.plugins.serving(judge):
            try:
                return ask_once(environment, judge, call, returns, spent.append), spent[0]
            except (AgentError, Halt, ValueError) as error:
                raise GauntletError(
                    f"{profile} gave no usable reply ({error}); try again"
                ) from None

    def _environment(self, folder: Path) -> AgentEnvironment:
        from gauntlet._agents.environment import AgentEnvironment

        return AgentEnvironment(
            config=self.config,
            redactor=self.config.redactor(),
            checkout=Git(self.root),
            tree=self.root,
            folder=folder,
        )

    @property
    def state_folder(self) -> Path:
        """A slug that has a folder here, in the user's state folder, leaves nothing in the tree."""
        return private_folder(self.root)

    @cached_property
    def store(self) -> RunStore:
        return RunStore(self.root, self.config.core.run_root)

    def slug_folder(self, slug: str) -> Path:
        """Where a slug's documents are, and links to its runs; it may not exist yet."""
        return self.store.slug_folder(slug)

    def slugs(self) -> list[str]:
        """The slugs that have a run."""
        return self.store.slugs()

    def run_folders(self, slug: str) -> list[Path]:
        """The folders of a slug's runs: its active one, and then the last written to first."""
        return self.store.run_folders(slug)

    def find_run(self, slug: str) -> Run | None:
        """The first of the slug's `run_folders`, if it has any."""
        return self.store.find_run(slug)

    def run(self, slug: str) -> Run:
        return self.store.open_run(slug)
