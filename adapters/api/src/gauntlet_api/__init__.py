"""The `api` adapter: any model that LiteLLM can reach, without tools."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_adapters() -> dict[str, str]:
    return {"api": "gauntlet_api.adapter:Api"}
