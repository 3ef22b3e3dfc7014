"""Asking the profile `judge_llm` about one call."""

import json
from typing import ClassVar, Literal

import attrs

from gauntlet import Rung, RungContext, ToolCall, Verdict, fenced

MAX_CALL_CHARS = 100_000

_MOST_LINES = 60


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
        # A call is never cut to fit, as the harm could be in the part that was left out.
        if len(request) > MAX_CALL_CHARS:
            return Verdict(allow=False, reason="the call is too long to weigh; split it up")
        prompt = [self._instructions, fenced("The limits", _limits(call))]
        if reading := self.context.explain(call)[:_MOST_LINES]:
            prompt.append(fenced("How the rules read the call", "\n".join(reading)))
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
