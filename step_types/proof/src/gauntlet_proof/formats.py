"""The output of `gauntlet prove`."""

import json
from collections.abc import Iterator
from typing import Any

import attrs
import click

from gauntlet import printable, unstructure
from gauntlet.formatting import escape_markdown
from gauntlet.sarif import sarif_log, sarif_result
from gauntlet_proof import wording
from gauntlet_proof.proof import Proof


@attrs.frozen(kw_only=True)
class Output:
    """`name` is the branch as the user knows it. `base` and `head` are commits."""

    proof: Proof
    name: str
    base: str
    head: str

    @property
    def _headline(self) -> str:
        return f"{self.name}, since {self.base[:10]}: {wording.headline(self.proof)}"

    @property
    def _sections(self) -> list[wording.Section]:
        return wording.sections(self.proof, new_tests=True)

    def text(self) -> str:
        blocks = [printable("\n".join(wording.plain_lines([each]))) for each in self._sections]
        colour = "red" if self.proof.has_alarm or self.proof.could_not_run else "green"
        return "\n\n".join([click.style(printable(self._headline), fg=colour, bold=True), *blocks])

    def markdown(self) -> str:
        heading = f"## {escape_markdown(self._headline)}"
        return "\n".join(filter(None, [heading, self.markdown_sections()]))

    def markdown_sections(self) -> str:
        lines = []
        for section in self._sections:
            lines.append(f"\n### {section.title}\n")
            for item in section.shown:
                lines.append(f"- {escape_markdown(item.text)}")
                if item.code:
                    # No text can end a block that is made by indenting.
                    code = printable("\n".join(item.code)).splitlines()
                    lines += ["", *(f"      {line}" for line in code), ""]
        return "\n".join(lines)

    def json(self) -> str:
        report = {
            "schema_version": 1,
            "base": self.base,
            "head": self.head,
            **unstructure(self.proof),
        }
        for row, test in zip(report["old_tests"], self.proof.old_tests, strict=True):
            row["weakened"] = test.weakened
        return json.dumps(report, indent=2)

    def sarif(self) -> str:
        return sarif_log(list(self._results()), successful=not self.proof.could_not_run)

    def _results(self) -> Iterator[dict[str, Any]]:
        for name in self.proof.failures:
            yield sarif_result("new-failure", "error", f"This fails in a clean tree: {name}")
        for function in self.proof.unnoticed:
            level = "error" if function.new else "warning"
            text = f"No test fails if {function.name} is emptied."
            yield sarif_result("unnoticed-function", level, text, function.path, function.line)
        for test in self.proof.old_tests:
            rule, level = ("weakened-test", "error") if test.weakened else ("changed-test", "note")
            text = "\n".join([f"{test.name} {wording.FATES[test.fate]}.", *test.diff])
            yield sarif_result(rule, level, text, test.path, test.line)
        for settings in self.proof.settings:
            text = "\n".join(["This changes how tests are run.", *settings.diff])
            yield sarif_result("test-settings", "note", text, settings.path)
