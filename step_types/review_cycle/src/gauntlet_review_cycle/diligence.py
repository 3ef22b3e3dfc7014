"""Whether an agent that gave a verdict had looked, by its transcript."""

import json
import re
from pathlib import PurePosixPath

from gauntlet import Changes, StepContext, ToolResult, ToolUse, read_transcript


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
    for entry in read_transcript(ctx.folder / key):
        match entry.event:
            case ToolUse(tool) if tool in harmless:
                successes -= 1
            case ToolUse(input=tool_input):
                inputs.append(json.dumps(tool_input, ensure_ascii=False))
            case ToolResult(failed=False):
                successes += 1
    return inputs if successes > 0 else []
