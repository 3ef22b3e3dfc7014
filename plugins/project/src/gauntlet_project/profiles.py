"""The agent profiles that `init` writes, depending on the installed CLIs."""

import os
from itertools import permutations

import click

from gauntlet.adapters import preferred_agents

ROLES = {
    "builder": "plans, implements and fixes",
    "reviewer": "reviews, and confirms fixes",
    "verifier": "runs the work in a scratch tree",
    "escalation": "second opinions and retrospectives",
    "triage": "sorts the findings",
    "mechanic": "drafts commit messages",
    "judge_llm": "weighs the calls that no rule decides",
}

_OPUS, _HAIKU = (f"claude-code, model: {model}" for model in ("opus", "haiku"))
_GPT, _GPT_API, _MINI = "codex, model: gpt-5.5", "api, model: gpt-5", "api, model: gpt-5-mini"

# For each program: its name, a profile for the main work, and one for the small jobs.
_PROGRAMS = {
    "claude": ("Claude Code", _OPUS, _HAIKU),
    "codex": ("Codex", "codex", "codex, effort: low"),
    "gemini": ("Gemini CLI", "acp, agent: gemini", "acp, agent: gemini, model: flash"),
    "qwen": ("Qwen Code", "acp, agent: qwen", "acp, agent: qwen"),
    "opencode": ("OpenCode", "acp, agent: opencode", "acp, agent: opencode"),
    "copilot": ("Copilot CLI", "acp, agent: copilot", "acp, agent: copilot"),
}


def _roles(builder: str, reviewer: str) -> tuple[str, ...]:
    (_, builds, cheap), (_, reviews, _) = _PROGRAMS[builder], _PROGRAMS[reviewer]
    return (builds, reviews, builds, reviews, cheap, cheap, cheap)


# Each is in the order of ROLES.
AGENT_SETS = {
    **{name: _roles(name, name) for name in _PROGRAMS},
    **{"+".join(pair): _roles(*pair) for pair in permutations(_PROGRAMS, 2)},
    "both": (_OPUS, _GPT, _OPUS, _GPT, _HAIKU, _HAIKU, _HAIKU),
    "both+api": (_OPUS, _GPT, _OPUS, _GPT_API, _MINI, _MINI, f"{_MINI}, effort: minimal"),
}
_DESCRIPTIONS = {
    "claude": "Every role runs on Claude Code, so no API key is needed.",
    "codex": "Every role runs on Codex, so no API key is needed.",
    "both": "Claude Code builds and Codex reviews; no API key is needed.",
    "both+api": "Claude Code builds, Codex reviews, and OPENAI_API_KEY pays for the small jobs.",
    None: f"None of {', '.join(_PROGRAMS)} is on PATH. Install one, and run `gauntlet init` again.",
}


class AgentSet(click.Choice[str]):
    """There are too many pairs to list."""

    def __init__(self) -> None:
        super().__init__(list(AGENT_SETS))

    def get_invalid_choice_message(self, value: object, ctx: click.Context | None) -> str:  # noqa: ARG002
        programs = ", ".join(_PROGRAMS)
        return f"{value!r} is not one of {programs}, two of them joined by +, both, or both+api."


def describe(agent_set: str | None) -> str:
    if agent_set is None or agent_set in _DESCRIPTIONS:
        return _DESCRIPTIONS[agent_set]
    names = [_PROGRAMS[program][0] for program in agent_set.split("+")]
    if len(names) == 1:
        return f"Every role runs on {names[0]}."
    return f"{names[0]} builds, and {names[1]} reviews."


def detect_agent_set() -> str | None:
    found = preferred_agents()
    if found == ["claude", "codex"]:
        return "both+api" if os.environ.get("OPENAI_API_KEY") else "both"
    return "+".join(found) or None


def profiles_as_yaml(agent_set: str | None) -> str:
    profiles = [f"{{adapter: {keys}}}" for keys in AGENT_SETS[agent_set or "both+api"]]
    width = max(map(len, profiles))
    return "\n".join(
        f"  {role + ':':<11} {profile:<{width}}  # {job}"
        for (role, job), profile in zip(ROLES.items(), profiles, strict=True)
    )
