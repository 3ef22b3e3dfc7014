"""The agent profiles that `init` writes, depending on the installed CLIs."""

import os
import shutil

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

# Each is in the order of ROLES. With only Codex, the user's default model is kept.
AGENT_SETS = {
    "claude": (_OPUS, _OPUS, _OPUS, _OPUS, _HAIKU, _HAIKU, _HAIKU),
    "codex": ("codex",) * 4 + ("codex, effort: low",) * 3,
    "both": (_OPUS, _GPT, _OPUS, _GPT, _HAIKU, _HAIKU, _HAIKU),
    "both+api": (_OPUS, _GPT, _OPUS, _GPT_API, _MINI, _MINI, f"{_MINI}, effort: minimal"),
}
DESCRIPTIONS = {
    "claude": "Every role runs on Claude Code, so no API key is needed.",
    "codex": "Every role runs on Codex, so no API key is needed.",
    "both": "Claude Code builds and Codex reviews; no API key is needed.",
    "both+api": "Claude Code builds, Codex reviews, and OPENAI_API_KEY pays for the small jobs.",
    None: "Neither claude nor codex is on PATH. Install one, and run `gauntlet init` again.",
}


def detect_agent_set() -> str | None:
    found = list(filter(shutil.which, ("claude", "codex")))
    if len(found) == 2:
        return "both+api" if os.environ.get("OPENAI_API_KEY") else "both"
    return found[0] if found else None


def profiles_as_yaml(agent_set: str | None) -> str:
    profiles = [f"{{adapter: {keys}}}" for keys in AGENT_SETS[agent_set or "both+api"]]
    width = max(map(len, profiles))
    return "\n".join(
        f"  {role + ':':<11} {profile:<{width}}  # {job}"
        for (role, job), profile in zip(ROLES.items(), profiles, strict=True)
    )
