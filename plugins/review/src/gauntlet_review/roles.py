"""Agent profiles for the roles that the config lacks, from what this machine has."""

import os
from typing import Any

from gauntlet import GauntletError, Project
from gauntlet.adapters import preferred_agents
from gauntlet.commands import echo

Profiles = dict[str, dict[str, Any]]

_ROLES = ("reviewer", "builder", "triage", "escalation")
_OWN_ADAPTERS = {"claude": "claude-code", "codex": "codex"}
_CHEAPER = {"claude": {"model": "haiku"}, "codex": {"effort": "low"}, "gemini": {"model": "flash"}}
# For each key, a strong model and a cheap one.
_API_MODELS = {
    "OPENAI_API_KEY": ("gpt-5", "gpt-5-mini"),
    "ANTHROPIC_API_KEY": ("anthropic/claude-sonnet-4-6", "anthropic/claude-haiku-4-5"),
    "GEMINI_API_KEY": ("gemini/gemini-pro-latest", "gemini/gemini-flash-latest"),
}


def with_default_roles(project: Project) -> Project:
    """Use the agent CLIs, or else the config's reviewer for every role, or else an API key."""
    configured = project.config.core.agents
    if configured.keys() >= set(_ROLES):
        return project
    if defaults := _from_clis() or _from_reviewer(configured) or _from_api_key():
        return Project(project.root, project.plugins, defaults)
    raise GauntletError(
        "no agent CLI, such as claude, codex or gemini, is on PATH; install one, export one of "
        f"{', '.join(_API_MODELS)}, or give the config a profile called reviewer"
    )


def can_fix(project: Project) -> bool:
    builder = project.config.profiles.get("builder")
    return builder is not None and builder.uses_tools


def _from_clis() -> Profiles:
    """If two CLIs are installed, the reviewer and the fixer use different ones."""
    found = preferred_agents()
    if not found:
        return {}
    builder, reviewer = _profile_for(found[0]), _profile_for(found[-1])
    cheap = builder | _CHEAPER.get(found[0], {})
    return _profiles(builder, cheap) | {"reviewer": reviewer, "builder": builder}


def _profile_for(program: str) -> dict[str, Any]:
    if program in _OWN_ADAPTERS:
        return {"adapter": _OWN_ADAPTERS[program]}
    return {"adapter": "acp", "agent": program}


def _from_reviewer(configured: Profiles) -> Profiles:
    reviewer = configured.get("reviewer")
    return _profiles(reviewer, configured.get("triage", reviewer)) if reviewer else {}


def _from_api_key() -> Profiles:
    key = next(filter(os.environ.get, _API_MODELS), None)
    if key is None:
        return {}
    strong, cheap = _API_MODELS[key]
    echo(f"No agent CLI is installed, so {key} pays for {strong} and {cheap}.", err=True)
    return _profiles({"adapter": "api", "model": strong}, {"adapter": "api", "model": cheap})


def _profiles(strong: dict[str, Any], cheap: dict[str, Any]) -> Profiles:
    return {"reviewer": strong, "escalation": strong, "triage": cheap, "judge_llm": cheap}
