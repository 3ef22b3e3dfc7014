"""Checking that a finding's location exists, and sending back those that do not."""

from collections.abc import Sequence

import attrs

from gauntlet import Finding, StepContext, one_line
from gauntlet.findings import Location
from gauntlet.formatting import plural
from gauntlet_review_cycle.diffs import readable

_HOW_TO_CORRECT = (
    "Give each the path from the top of the repository, and a line of that file. If the defect is "
    "that something is missing, such as a test, cite the code that needs it or the folder where it "
    "belongs. Drop a finding that is not about this work, and review the work that you were given."
)


class Files:
    """The files of commits. Each is read only once."""

    def __init__(self, ctx: StepContext) -> None:
        self._ctx = ctx
        self._texts: dict[tuple[str, str], str | None] = {}

    def read(self, commit: str, path: str) -> str | None:
        """Return a file's text or a folder's listing, or None if the commit has neither."""
        if path in self._ctx.artifacts.documents:
            path = self._ctx.artifacts.repo_path(path)
        if not path or not path.isprintable():
            return None
        if (commit, path) not in self._texts:
            text = self._ctx.git.query("cat-file", "-p", f"{commit}:{path}")
            self._texts[commit, path] = text and readable(text)
        return self._texts[commit, path]

    def relative(self, finding: Finding) -> Finding:
        """Return the finding with a location that starts at the top of the repository."""
        location = finding.location.removeprefix(f"{self._ctx.git.path}/")
        return attrs.evolve(finding, location=location)

    def location_error(self, finding: Finding, commits: Sequence[str]) -> str | None:
        """Return why its location exists in none of the `commits`, or None if it exists."""
        location = Location.parse(self.relative(finding).location)
        shown = (self.read(commit, location.path) for commit in commits)
        versions = [content for content in shown if content is not None]
        if not versions:
            return "there is no such file"
        longest = max(content.count("\n") + 1 for content in versions)
        if location.lines and not 0 < location.lines[0] <= location.lines[1] <= longest:
            return f"the file has only {plural(longest, 'line')}"
        if location.section and not any(location.section in text.casefold() for text in versions):
            return "the file has no such section"
        return None


@attrs.frozen
class LocationCheck:
    """Checks the findings in replies against the `commits` that were reviewed."""

    ctx: StepContext
    files: Files
    commits: Sequence[str]

    def false_ones(self, findings: Sequence[Finding]) -> list[str]:
        """Return a line for each finding whose location does not exist."""
        return [
            one_line(f"{one_line(finding.location, 100)}, but {error}: {finding.claim}")
            for finding in findings
            if (error := self.files.location_error(finding, self.commits))
        ]

    def send_back_once(self, key: str, findings: Sequence[Finding]) -> None:
        """Raise `ValueError` the first time that a reply to the call `key` has false locations."""
        if not self.sent_back(key) and (lines := self.false_ones(findings)):
            self.ctx.once(f"{key}/sent-back", lambda: lines)
            problem = "These findings cite places that do not exist:"
            raise ValueError("\n".join([problem, *lines, _HOW_TO_CORRECT]))

    def sent_back(self, key: str) -> list[str]:
        """Return the false locations with which a reply to the call `key` was sent back."""
        return list(self.ctx.state.memory.calls.get(f"{key}/sent-back", ()))
