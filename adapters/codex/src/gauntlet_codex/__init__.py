"""The `codex` adapter: the Codex CLI, headless and sandboxed, with every tool call judged."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_adapters() -> dict[str, str]:
    return {"codex": "gauntlet_codex.adapter:Codex"}
