"""Whether an agent that gave a verdict had looked, by its transcript."""

import json
import re
from pathlib import PurePosixPath

from gauntlet import Changes, StepContext


def ran_something(ctx: StepContext, key: str, profile: str) -> bool:
    return bool(_inputs_of_calls(ctx, key, profile))


def opened(changes: Changes, ctx: StepContext, key: str, profile: str) -> bool:
    """Whether a call asked git for a diff, or named one of the changed files."""
    listed = (line.rpartition("|")[0].strip() for line in changes.stat.splitlines())
    names = [PurePosixPath(path).name for path in listed if path]
    return any(
        re.search(r"\bgit\b.* (diff|show)\b", given) or any(name in given for name in names)
        for given in _inputs_of_calls(ctx, key, profile)
    )


def _inputs_of_calls(ctx: StepContext, key: str, profile: str) -> list[str]:
    """None of them count unless one succeeded. Handing in the reply is no call."""
    inputs, successes, harmless = [], 0, ctx.config.profile(profile).harmless_tools
    log = ctx.folder / key / "events.jsonl"
    if not log.exists():
        return []
    with log.open("rb") as lines:
        for event in (json.loads(line) for line in lines if line.endswith(b"}\n")):
            if event["kind"] == "ToolUse" and event["tool"] in harmless:
                successes -= 1
            elif event["kind"] == "ToolUse":
                inputs.append(json.dumps(event["input"], ensure_ascii=False))
            elif event["kind"] == "ToolResult":
                successes += not event["failed"]
    return inputs if successes > 0 else []
