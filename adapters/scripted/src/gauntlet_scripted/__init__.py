"""The `scripted` adapter: a script replaces the model, and its tool calls really run."""

import gauntlet


@gauntlet.hookimpl
def gauntlet_adapters() -> dict[str, str]:
    return {"scripted": "gauntlet_scripted.adapter:Scripted"}
