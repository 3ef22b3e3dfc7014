"""Reading the judge's audit log, which has one entry for each decision on a tool call."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import attrs

from gauntlet import Access, Project, ToolCall

__all__ = ["AUDIT_FILE", "AuditEntry", "read_audit"]

AUDIT_FILE = "judge-audit.jsonl"


@attrs.frozen(kw_only=True)
class AuditEntry:
    """One decision of the judge. The fields are the keys of a line of the log.

    `at` is a time in ISO format. `step_id` is None for a call from an interactive session.
    `source` says who decided: `fast-path` (a rule), `llm` or `fail-closed`. `cached_from` is the id
    of an earlier decision that was reused. The fields from `repo_root` on are the call's scope.
    """

    decision_id: str = ""
    at: str = ""
    run_id: str | None = None
    step_id: str | None = None
    agent_profile: str | None = None
    tool_use_id: str | None = None
    tool_name: str
    tool_input: dict[str, Any]
    decision: Literal["allow", "deny"]
    source: str
    risk_category: str | None = None
    matched_rule: str | None = None
    rationale: str = ""
    cached: bool = False
    cached_from: str | None = None
    usage: dict[str, Any] | None = None
    latency_ms: float = 0
    repo_root: str = ""
    cwd: str = ""
    home: str = ""
    access: Access = "write"
    protected: list[str] = attrs.Factory(list)
    writable: list[str] = attrs.Factory(list)
    readable: list[str] = attrs.Factory(list)
    vouched_tools: list[str] = attrs.Factory(list)
    confined: bool = False

    @property
    def summary(self) -> str:
        """The tool's name, and its command or first text argument."""
        texts = (value for value in self.tool_input.values() if isinstance(value, str))
        return f"{self.tool_name} {self.tool_input.get('command') or next(texts, '')}"

    def tool_call(self, project: Project) -> ToolCall:
        """Return the call with its recorded scope, so that a judge can decide it again."""
        scope = project.scope(Path(self.repo_root))
        scope = attrs.evolve(
            scope,
            home=Path(self.home),
            access=self.access,
            step=self.step_id,
            protected=tuple(map(Path, self.protected or scope.protected)),
            writable=tuple(map(Path, self.writable)),
            readable=tuple(map(Path, self.readable)),
            vouched_tools=tuple(self.vouched_tools),
            confined=self.confined,
        )
        cwd = Path(self.cwd or self.repo_root)
        return ToolCall(tool=self.tool_name, input=self.tool_input, cwd=cwd, scope=scope)


def read_audit(folder: Path) -> Iterator[AuditEntry]:
    """Yield the entries of the log in a run's `folder`, oldest first, or nothing if it has none.

    An incomplete line, which a killed process can leave, is skipped.
    """
    path, fields = folder / AUDIT_FILE, attrs.fields_dict(AuditEntry)
    if not path.exists():
        return
    with path.open("rb") as lines:
        for line in lines:
            try:
                row = json.loads(line)
            except ValueError:
                continue
            yield AuditEntry(**{key: value for key, value in row.items() if key in fields})
