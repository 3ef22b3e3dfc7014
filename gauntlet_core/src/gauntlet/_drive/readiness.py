"""Whether a pipeline can run here: its agents, the judge and this machine."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import attrs

from gauntlet._contracts import hookspecs
from gauntlet._contracts.errors import GauntletError
from gauntlet._judge.rung import Rung
from gauntlet._project.config import Config
from gauntlet._project.pipeline import Pipeline
from gauntlet._project.step_check import AgentUse


@attrs.frozen
class Readiness:
    """Whether a pipeline can run. `obstacles` must be fixed first, and `notices` need not be."""

    notices: list[str]
    obstacles: list[str]
    rungs: list[str]


def needs_judge(pipeline: Pipeline, config: Config) -> bool:
    needs = pipeline.requirements
    uses = _with_fallbacks(needs.agents, config)
    return needs.judge or any(config.profile(use.profile).uses_tools for use in uses)


def assess(
    pipeline: Pipeline,
    config: Config,
    checkout: Path,
    rungs: Mapping[str, Rung],
) -> Readiness:
    """Raise `GauntletError` for what is wrong in the project's files; report the rest."""
    uses = list(pipeline.requirements.agents)
    for profile in filter(None, (rung.profile for rung in rungs.values())):
        uses += [AgentUse(profile, "none", config.profile(profile).effort)]
    uses = list(_with_fallbacks(uses, config))
    notices, obstacles = [], list(pipeline.requirements.obstacles)
    sandbox = config.sandbox
    try:
        sandbox.preflight()
    except GauntletError as error:
        obstacles.append(str(error))
    worktree = config.core.worktree
    helpers = config.plugins.offers(hookspecs.gauntlet_tree_helpers)
    if (worktree.setup or worktree.copy) and "set-up" not in helpers:
        obstacles.append("no plugin carries out worktree.setup and worktree.copy; enable `trees`")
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
        if config.profile(profile).partly_judged and not sandbox.confines:
            problem = f"it is only partly judged, so it needs the sandbox, but {sandbox.summary}"
            obstacles.append(config.describe_profile(profile, problem))
    notices += _gaps_in_fallbacks(list(dict.fromkeys(use.profile for use in uses)), config)
    notices = list(dict.fromkeys([*config.notices, *pipeline.notices, *notices]))
    return Readiness(notices, obstacles, list(rungs))


def _with_fallbacks(uses: Iterable[AgentUse], config: Config) -> Iterator[AgentUse]:
    """A fallback is checked now, and not in the night when it is needed."""
    for use in uses:
        yield use
        (_, own), *fallbacks = config.with_fallbacks(use.profile).items()
        for name, other in fallbacks:
            if use.access == "write" and not other.uses_tools:
                problem = (
                    f"must edit files, which its fallback {name!r} cannot; "
                    "choose a fallback with an agent CLI"
                )
                raise GauntletError(config.describe_profile(use.profile, problem))
            # An effort that is not the profile's own is the step's, which a fallback gets too.
            yield AgentUse(
                name, use.access, other.effort if use.effort == own.effort else use.effort
            )


def _gaps_in_fallbacks(names: list[str], config: Config) -> Iterator[str]:
    """A usage limit is an account's, so it stops every profile that uses the same agent."""
    profiles = {name: config.profile(name) for name in names}
    for name, own in profiles.items():
        if own.fallback is None or config.profile(own.fallback).kind == own.kind:
            continue
        exposed = [n for n, each in profiles.items() if each.kind == own.kind and not each.fallback]
        if exposed:
            problem = f"a limit of {own.kind} would still park the run"
            yield config.describe_profile(
                name, f"{problem}; give a fallback to {', '.join(exposed)} too"
            )
