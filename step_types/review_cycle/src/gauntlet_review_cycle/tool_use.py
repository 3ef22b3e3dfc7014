"""Checking in an agent's transcript that it inspected the work before its verdict."""

import json
import re
from pathlib import PurePosixPath

from gauntlet import Changes, StepContext, ToolResult, ToolUse, read_transcript


def verifier_questions(ctx: StepContext, key: str, profile: str) -> list[str]:
    """Return a question for the user if the verifier has not seen the work run."""
    inputs, any_succeeded = _tool_calls(ctx, key, profile)
    if not inputs:
        return ["The verifier ran nothing. Does it work?"]
    return [] if any_succeeded else ["None of the verifier's commands succeeded. Does it work?"]


def has_read_diff(changes: Changes, ctx: StepContext, key: str, profile: str) -> bool:
    """Whether a call asked git for a diff, or named one of the changed files."""
    listed = (line.rpartition("|")[0].strip() for line in changes.stat.splitlines())
    names = [PurePosixPath(path).name for path in listed if path]
    inputs, any_succeeded = _tool_calls(ctx, key, profile)
    return any_succeeded and any(
        re.search(r"\bgit\b.* (diff|show)\b", given) or any(name in given for name in names)
        for given in inputs
    )


def _tool_calls(ctx: StepContext, key: str, profile: str) -> tuple[list[str], bool]:
    """Return the input of each tool call, and whether one succeeded. The reply does not count."""
    inputs, successes, harmless = [], 0, ctx.config.profile(profile).harmless_tools
    for entry in read_transcript(ctx.folder / key):
        match entry.event:
            case ToolUse(tool) if tool in harmless:
                successes -= 1
            case ToolUse(input=tool_input):
                inputs.append(json.dumps(tool_input, ensure_ascii=False))
            case ToolResult(failed=False):
                successes += 1
    return inputs, successes > 0
