"""A repository that uses Gauntlet, as plugins see it. It joins the parts of the lower layers."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import attrs

from gauntlet._contracts.errors import GauntletError, Halt
from gauntlet._contracts.usage import Usage
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config
from gauntlet._project.plugins import Plugins, disabled_plugins
from gauntlet._record.run import Run
from gauntlet._record.store import RunStore, private_folder
from gauntlet._workspace.paths import find_checkout

# The engine and the judge are imported by the methods that use them, as `status` needs neither.
if TYPE_CHECKING:
    from gauntlet._agents.environment import AgentEnvironment
    from gauntlet._contracts.adapter import Adapter
    from gauntlet._contracts.tool_calls import Scope
    from gauntlet._drive.readiness import Readiness
    from gauntlet._judge.judge import Judge
    from gauntlet._project.pipeline import Pipeline

T = TypeVar("T")


class Project:
    """A repository that uses Gauntlet. `root` is the top of the user's checkout.

    `plugins` are by default the installed ones. `fallback_profiles` are agent profiles, written as
    in a config, to use where the config has none of that name.
    """

    def __init__(
        self,
        root: Path,
        plugins: Plugins | None = None,
        fallback_profiles: Mapping[str, Any] | None = None,
    ) -> None:
        self.root: Path = root.resolve()
        self.plugins: Plugins = (plugins or Plugins()).without(disabled_plugins(self.root))
        self.fallback_profiles: dict[str, Any] = dict(fallback_profiles or {})
        self._defaults: Mapping[str, Any] = {}

    @classmethod
    def find(cls, start: Path | None = None, plugins: Plugins | None = None) -> Self:
        """Return the project around `start`, by default the current folder.

        This also works from a run's worktree. Raises `GauntletError` outside a git repository.
        """
        return cls(find_checkout(start), plugins)

    @cached_property
    def config(self) -> Config:
        """The project's config. Raises `GauntletError` if the file is invalid."""
        profiles = {"agents": self.fallback_profiles} if self.fallback_profiles else {}
        return Config(self.root, self.plugins, {**self._defaults, **profiles})

    @cached_property
    def assets(self) -> Assets:
        """The project's prompts, pipelines and policy."""
        return Assets(self.root / self.config.core.asset_root, self.plugins.asset_folders())

    def with_assets(self, stand_ins: Mapping[str, Path]) -> Self:
        """Return this project with other files in place of some assets, by the assets' names."""
        project = self.with_defaults({})
        project.assets = self.assets.overriding(stand_ins)
        return project

    def with_defaults(self, keys: Mapping[str, Any]) -> Self:
        """Return this project with config `keys` to use where its file has none.

        A run does not store them, so they apply only while this object drives it.
        """
        project = type(self)(self.root, self.plugins, self.fallback_profiles)
        project._defaults = {**self._defaults, **keys}
        return project

    def require_sound_plugins(self) -> None:
        """Raise `GauntletError` if a plugin has failed to load."""
        self.plugins.require_loaded()

    def pipeline(self, source: str | Path) -> Pipeline:
        """Return the pipeline with this name or path. Raises `GauntletError` if it is invalid."""
        from gauntlet._project.pipeline import PipelineLoader

        self.require_sound_plugins()
        if isinstance(source, str):
            short = self.assets.own_path(f"pipelines/{source}.yml")
            source = short if short.is_file() else self.assets.path(f"pipelines/{source}.yaml")
        return PipelineLoader(source, self.config, self.assets).load()

    def assess(self, pipeline: Pipeline, *, judged: bool = True) -> Readiness:
        """Return whether `pipeline` can run on this machine. No model is called.

        The judge is checked too, if `judged`. Raises `GauntletError` for a mistake in a profile.
        """
        from gauntlet._drive.readiness import assess, needs_judge

        if not judged or not needs_judge(pipeline, self.config):
            return assess(pipeline, self.config, self.root, {})
        with self.judge(models=self.config.profiles) as judge:
            return assess(pipeline, self.config, self.root, judge.rungs)

    def python_path(self) -> list[str]:
        """Return the folders of a working tree that go first on its commands' PYTHONPATH."""
        # Released as a method here, though a plugin now does the work.
        folders = pkgutil.resolve_name("gauntlet_trees.editable:python_path")
        return list(folders(self.root, self.config.core.worktree.python_path))

    def redacted(self, text: str) -> str:
        """Return `text` without secrets, as a run would store it."""
        return self.config.redactor().text(text)

    def scope(self, tree: Path | None = None) -> Scope:
        """Return what an agent may touch in a working `tree`, by default the checkout."""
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
        """Return a context manager that gives a judge for the checkout, outside any run.

        `assets` are files to use in place of the assets of those names. A rung that asks a model is
        used only if `models` has its profile. Decisions are logged to the file `audit`, under
        `run_id`. The `writable` paths are allowed even among Gauntlet's own files.
        `Plugins.serving` gives the judge an endpoint.
        """
        import tempfile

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
        """Put `prompt` to a `profile` outside any run, and return its reply and what it used.

        It is one turn with no tools, whose transcript goes to the folder `log`. Raises
        `GauntletError` unless the reply matches the attrs class `returns`.
        """
        from gauntlet._agents.single_turn import ask_once, question
        from gauntlet._contracts.adapter import AgentError

        calls = question(self.config.with_fallbacks(profile), prompt, step="", key=log.name)
        environment, spent = self._environment(log.parent), list[Usage]()
        with self.judge() as judge, self.plugins.serving(judge):
            try:
                reply = ask_once(environment, judge, calls, returns, spent.append)
                return reply, sum(spent[1:], spent[0])
            except (AgentError, Halt, ValueError) as error:
                raise GauntletError(
                    f"{profile} gave no usable reply ({error}); try again"
                ) from None

    def _environment(self, folder: Path) -> AgentEnvironment:
        from gauntlet._agents.environment import AgentEnvironment
        from gauntlet._workspace.git import Git

        return AgentEnvironment(
            config=self.config,
            redactor=self.config.redactor(),
            checkout=Git(self.root),
            tree=self.root,
            folder=folder,
        )

    @property
    def state_folder(self) -> Path:
        """A folder outside the checkout. A slug that is in it leaves nothing in the checkout."""
        return private_folder(self.root)

    @cached_property
    def store(self) -> RunStore:
        return RunStore(self.root, self.config.core.run_root)

    def slug_folder(self, slug: str) -> Path:
        """Return the folder with a slug's documents and the links to its runs. It may not exist."""
        return self.store.slug_folder(slug)

    def slugs(self) -> list[str]:
        """Return the slugs that have a run."""
        return self.store.slugs()

    def run_folders(self, slug: str) -> list[Path]:
        """Return the folders of a slug's runs: the active one first, and then the newest."""
        return self.store.run_folders(slug)

    def find_run(self, slug: str) -> Run | None:
        """Return the slug's current run, or None if it has none."""
        return self.store.find_run(slug)

    def run(self, slug: str) -> Run:
        """Return the slug's current run. Raises `GauntletError` if it has none."""
        return self.store.open_run(slug)
