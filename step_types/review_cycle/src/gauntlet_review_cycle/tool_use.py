"""Checking in the verifier's transcript that it ran the work before its verdict."""

from gauntlet import StepContext, ToolResult, ToolUse, read_transcript


def verifier_questions(ctx: StepContext, key: str, profile: str) -> list[str]:
    """Return a question for the user if the verifier has not seen the work run."""
    profiles = ctx.config.with_fallbacks(profile).values()
    calls, successes, harmless = 0, 0, {tool for each in profiles for tool in each.harmless_tools}
    for entry in read_transcript(ctx.folder / key):
        match entry.event:
            case ToolUse(tool) if tool in harmless:
                successes -= 1
            case ToolUse():
                calls += 1
            case ToolResult(failed=False):
                successes += 1
    if not calls:
        return ["The verifier ran nothing. Does it work?"]
    return [] if successes > 0 else ["None of the verifier's commands succeeded. Does it work?"]
