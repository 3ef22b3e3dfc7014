"""The `claude-code` adapter: the Claude Code CLI, headless, with every tool call judged."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_adapters() -> dict[str, str]:
    return {"claude-code": "gauntlet_claude_code.adapter:ClaudeCode"}
