"""An adapter for pi, an agent CLI: `builder: {adapter: pi, model: anthropic/claude-opus-4-5}`."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_adapters() -> dict[str, str]:
    return {"pi": "gauntlet_pi.adapter:Pi"}
