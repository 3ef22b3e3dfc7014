"""Agent profiles for a repository whose config has none, from the CLIs on this machine."""

import shutil

from gauntlet import GauntletError, Project

_ROLES = ("reviewer", "builder", "triage", "escalation")


def with_default_roles(project: Project) -> Project:
    """If both CLIs are installed, the reviewer and the fixer use different ones."""
    if project.config.core.agents.keys() >= set(_ROLES):
        return project
    claude = {"adapter": "claude-code"} if shutil.which("claude") else None
    codex = {"adapter": "codex"} if shutil.which("codex") else None
    strong = claude or codex
    if strong is None:
        raise GauntletError(
            "neither claude nor codex is on PATH; install one, or give the config the profiles "
            + ", ".join(_ROLES)
        )
    cheap = strong | ({"model": "haiku"} if claude else {"effort": "low"})
    defaults = {
        "reviewer": codex or claude,
        "builder": strong,
        "escalation": strong,
        "triage": cheap,
        "judge_llm": cheap,
    }
    return Project(project.root, project.plugins, defaults)
