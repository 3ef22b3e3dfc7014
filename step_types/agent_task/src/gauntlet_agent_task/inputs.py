"""How an artifact reaches a prompt: whole, by its path, or cut down to the current phase."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import attrs

from gauntlet import StepContext, fenced


@attrs.frozen(kw_only=True)
class Input:
    name: str
    mode: Literal["inline", "reference", "phase"] = "inline"

    def section(self, ctx: StepContext) -> str:
        artifacts, name = ctx.artifacts, self.name
        text = artifacts.read(name)
        if self.mode == "inline":
            return fenced(f"Input: {name}", text)
        path = artifacts.repo_path(name) if artifacts.is_document(name) else artifacts.path(name)
        phase_section = ctx.item.get("section") if isinstance(ctx.item, Mapping) else None
        if self.mode == "phase" and phase_section:
            title = f"Input: the section of {name} on {ctx.state.label}"
            return f"{fenced(title, phase_section)}\n\nThe whole document is at `{path}`."
        return f"## Input: {name}\n\nRead it at `{path}` before you begin."


def item_section(item: Any) -> str:
    if isinstance(item, Mapping):
        item = {key: value for key, value in item.items() if key != "section"}
    return fenced("The current item", json.dumps(item, indent=2, ensure_ascii=False, default=str))
