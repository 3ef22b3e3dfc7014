"""Asks the `judge_llm` profile to allow or deny one tool call."""

import json
from typing import ClassVar, Literal

import attrs

from gauntlet import Rung, RungContext, ToolCall, Verdict, fenced

MAX_CALL_CHARS = 100_000

_MAX_EXPLANATION_LINES = 60


@attrs.frozen(kw_only=True)
class Ruling:
    rationale: str
    risk_category: str
    decision: Literal["allow", "deny"]


class ModelRung(Rung):
    profile: ClassVar[str] = "judge_llm"

    def __init__(self, context: RungContext) -> None:
        super().__init__(context)
        self._instructions = context.assets.read("prompts/judge.md").strip()

    def judge(self, call: ToolCall) -> Verdict:
        request = json.dumps({"tool": call.tool, "input": call.input}, indent=2, ensure_ascii=False)
        # Never truncate a call, because the harmful part could be cut off.
        if len(request) > MAX_CALL_CHARS:
            return Verdict(allow=False, reason="the call is too long to judge; split it up")
        prompt = [self._instructions, fenced("The limits", _limits(call))]
        if explanation := self.context.explain(call)[:_MAX_EXPLANATION_LINES]:
            prompt.append(fenced("How the rules read the call", "\n".join(explanation)))
        prompt.append(fenced("The call", request))
        ruling = self.context.ask(call, self.profile, "\n\n".join(prompt), Ruling)
        return Verdict(
            allow=ruling.decision == "allow", reason=ruling.rationale, category=ruling.risk_category
        )


def _limits(call: ToolCall) -> str:
    scope = call.scope
    limits = {
        "worktree": str(scope.root),
        "current_folder": str(call.cwd),
        "may_write": scope.access == "write",
        "protected": [str(path) for path in scope.protected],
        "writable_though_inside_a_protected_folder": [str(path) for path in scope.writable],
    }
    return json.dumps(limits, indent=2, ensure_ascii=False)
