"""Checking that a finding's location exists."""

from gauntlet import StepContext
from gauntlet.findings import Location
from gauntlet.formatting import plural


def location_error(text: str, ctx: StepContext, commits: list[str]) -> str | None:
    """Return why the location exists in none of the `commits`, or None if it exists."""
    location = Location.parse(text)
    path = location.path
    if path in ctx.artifacts.documents:
        path = ctx.artifacts.repo_path(path)
    shown = (ctx.git.query("cat-file", "-p", f"{commit}:{path}") for commit in commits)
    versions = [content for content in shown if content is not None] if path.isprintable() else []
    if not path or not versions:
        return "there is no such file"
    longest = max(content.count("\n") + 1 for content in versions)
    if location.lines and not 0 < location.lines[0] <= location.lines[1] <= longest:
        return f"the file has only {plural(longest, 'line')}"
    if location.section and not any(location.section in text.casefold() for text in versions):
        return "the file has no such section"
    return None
