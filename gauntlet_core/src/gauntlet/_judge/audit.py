"""The audit log: a line of JSON for each decision, with all that is needed to replay it."""

import json
import threading
from datetime import UTC, datetime
from pathlib import Path

import attrs

from gauntlet._contracts.data import unstructure
from gauntlet._contracts.tool_calls import Decision, ToolCall
from gauntlet._contracts.usage import Usage
from gauntlet._record.redaction import Redactor


@attrs.frozen
class Audit:
    """With no `path`, nothing is kept."""

    path: Path | None
    run_id: str | None
    _redactor: Redactor
    _lock: threading.Lock = attrs.field(factory=threading.Lock, init=False)

    def write(
        self,
        call: ToolCall,
        decision: Decision,
        *,
        decision_id: str,
        seconds: float,
        cached_from: str | None,
        usage: Usage | None,
    ) -> None:
        """`cached_from` is the id of the decision that this one repeats."""
        if self.path is None:
            return
        scope = call.scope
        row = {
            "decision_id": decision_id,
            "at": datetime.now(UTC).isoformat(),
            "run_id": self.run_id,
            "step_id": scope.step,
            "agent_profile": scope.profile,
            "tool_use_id": call.id,
            "tool_name": call.tool,
            "tool_input": self._redactor.data(call.input),
            "decision": "allow" if decision.allow else "deny",
            "source": decision.source,
            "risk_category": decision.category,
            "matched_rule": decision.rule,
            "rationale": self._redactor.text(decision.reason),
            "cached": cached_from is not None,
            "cached_from": cached_from,
            "usage": unstructure(usage),
            "latency_ms": round(seconds * 1000, 3),
            "repo_root": str(scope.root),
            "cwd": str(call.cwd),
            "home": str(scope.home),
            "access": scope.access,
            "protected": list(map(str, scope.protected)),
            "writable": list(map(str, scope.writable)),
            "readable": list(map(str, scope.readable)),
            "vouched_tools": list(scope.vouched_tools),
            "confined": scope.confined,
        }
        with self._lock, self.path.open("ab", buffering=0) as file:
            file.write(json.dumps(row).encode() + b"\n")
