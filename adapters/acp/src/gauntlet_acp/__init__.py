"""The `acp` adapter: any agent CLI that speaks the Agent Client Protocol."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_adapters() -> dict[str, str]:
    return {"acp": "gauntlet_acp.adapter:Acp"}
