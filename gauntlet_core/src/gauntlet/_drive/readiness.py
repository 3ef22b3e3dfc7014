"""Whether a pipeline can run here: its agents, the judge and this machine."""

from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import attrs

from gauntlet._agents.judge import Rung, RungContext
from gauntlet._errors import GauntletError
from gauntlet._load.assets import Assets
from gauntlet._load.check import AgentUse
from gauntlet._load.config import Config
from gauntlet._load.pipeline import Pipeline
from gauntlet._plugins import Plugins


@attrs.frozen
class Readiness:
    """`notices` do not stop a run. `obstacles` are things to set up before one."""

    notices: list[str]
    obstacles: list[str]
    rungs: list[str]


def needs_judge(pipeline: Pipeline, config: Config) -> bool:
    return any(config.profile(use.profile).uses_tools for use in pipeline.requirements.agents)


def load_rungs(
    plugins: Plugins, context: RungContext, also_required: Iterable[str] = ()
) -> dict[str, Rung]:
    """The ladder. A rung that is required and missing, or that fails to load, is an error."""
    installed = plugins.rungs()
    for name in (*context.config.core.judge.required, *also_required):
        if name not in installed:
            raise GauntletError(f"the run needs the judge rung {name!r}; install its plugin")
    rungs = {
        name: cls(context)
        for name, cls in installed.items()
        if cls.profile is None or cls.profile in context.config.core.agents
    }
    if not rungs:
        raise GauntletError(
            "no plugin provides a judge rung, so agents could use no tool; install one"
        )
    return rungs


def assess(
    pipeline: Pipeline,
    config: Config,
    assets: Assets,
    plugins: Plugins,
    *,
    checkout: Path,
    judged: bool,
) -> Readiness:
    """Raise `GauntletError` for what is wrong in the project's files; report the rest."""
    uses = list(pipeline.requirements.agents)
    rungs: dict[str, Rung] = {}
    if judged and needs_judge(pipeline, config):
        rungs = load_rungs(plugins, RungContext(config=config, assets=assets, ask=_not_now))
        uses += (
            AgentUse(rung.profile, "none", config.profile(rung.profile).effort)
            for rung in rungs.values()
            if rung.profile
        )
    notices, obstacles = [], list(pipeline.requirements.obstacles)
    for use in dict.fromkeys(uses):
        try:
            remarks = config.profile(use.profile).check(use.access, use.effort)
        except GauntletError as error:
            raise GauntletError(config.describe_profile(use.profile, error)) from None
        notices += [config.describe_profile(use.profile, remark) for remark in remarks]
    for profile in dict.fromkeys(use.profile for use in uses):
        try:
            config.profile(profile).preflight(checkout)
        except GauntletError as error:
            obstacles.append(config.describe_profile(profile, error))
    notices = list(dict.fromkeys([*config.notices, *pipeline.notices, *notices]))
    return Readiness(notices, obstacles, list(rungs))


def _not_now(*_: object, **__: object) -> NoReturn:
    raise GauntletError("a rung can ask its model only during a run")
