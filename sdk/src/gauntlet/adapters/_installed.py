"""Chooses among the agent CLIs on this machine."""

import shutil

# Each has its own vendor's models. The earlier ones report more, and have sandboxes of their own.
_JUDGED = ("claude", "codex", "gemini", "qwen")
# These may use any vendor's model, so they are no surer to give a second opinion.
_PARTLY_JUDGED = ("opencode", "copilot")


def preferred_agents() -> list[str]:
    """Return the programs on PATH that should build and review: two, one for both, or none.

    A partly judged agent is chosen only if there is no other.
    """
    found = list(filter(shutil.which, _JUDGED)) or list(filter(shutil.which, _PARTLY_JUDGED))
    return found[:2]
