"""The policy rung. It traces a call to its actions, and allows it only if all are allowed."""

import posixpath
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from gauntlet import (
    GauntletError,
    Rung,
    RungContext,
    Scope,
    ToolCall,
    Verdict,
    YamlNode,
    display_path,
    one_line,
)
from gauntlet_judge_policy import network
from gauntlet_judge_policy.assessor import HAZARDS, Assessor, Concern
from gauntlet_judge_policy.effects import Doubt, Hazard, for_display
from gauntlet_judge_policy.explanation import explain_action
from gauntlet_judge_policy.limits import Budget, TooComplex
from gauntlet_judge_policy.tool_folders import tool_folders
from gauntlet_judge_policy.tools import Malformed, Tracer, example_input
from gauntlet_judge_policy.user_rules import Rule, Subject, read_policy
from gauntlet_judge_policy.zones import ZoneMap

_EXAMPLE_SCOPE = Scope(root=Path("/repo"), step="example")


class PolicyRung(Rung):
    def __init__(self, context: RungContext) -> None:
        super().__init__(context)
        self._scratch = (Path(tempfile.gettempdir()), Path("/tmp"))
        self._tool_folders = tool_folders(context.config)
        self._zone_map = lru_cache(maxsize=16)(
            lambda scope: ZoneMap(scope, scope.home, self._scratch)
        )
        for name in context.assets.names("."):
            if name != "policy.yaml" and name.lower() in ("policy.yaml", "policy.yml"):
                place = display_path(context.assets.path(name))
                raise GauntletError(f"{place} would not be read; rename it to policy.yaml")
        document = YamlNode.load(context.assets.path("policy.yaml"))
        self._policy = read_policy(document)
        self._hosts = (*network.DEFAULT_HOSTS, *self._policy.network.allow)
        for kind, index, rule in self._policy.rules():
            self._check_examples(rule, document[kind][index]["examples"], allowing=kind == "allow")

    def judge(self, call: ToolCall) -> Verdict | None:
        try:
            return self._decide(call, self._subjects(call))
        except Malformed as error:
            return _deny(Hazard("malformed", str(error)))
        except TooComplex as error:
            return _deny(Hazard("too-complex", str(error)))

    def explain(self, call: ToolCall) -> Iterator[str]:
        with suppress(Malformed, TooComplex):
            for subject in self._subjects(call):
                yield from explain_action(call.tool, subject.action, _concerns(subject))
                if rule := _first_match(self._policy.ask, [subject]):
                    yield f"-> in doubt by the project's rule {rule.name!r}. {rule.description}"

    def _subjects(self, call: ToolCall) -> list[Subject]:
        budget = Budget()
        assessor = Assessor(call.scope, self._zone_map(call.scope), self._hosts, budget)
        tracer = Tracer(call, call.scope.home, self._scratch[0], budget, self._tool_folders)
        return [Subject(call, action, assessor) for action in tracer.actions()]

    def _decide(self, call: ToolCall, subjects: Sequence[Subject]) -> Verdict | None:
        concerns = [_concerns(subject) for subject in subjects]
        if hazards := [each for found in concerns for each in found if isinstance(each, Hazard)]:
            return _deny(min(hazards, key=lambda hazard: list(HAZARDS).index(hazard.name)))
        if rule := _first_match(self._policy.deny, subjects):
            advice = rule.description or "Do the work another way, or report that it is needed."
            return _by_rule(rule, f"forbids this. {advice}", allow=False)
        allow_rules = [
            self._allow_rule(subject, [each for each in found if isinstance(each, Doubt)])
            for subject, found in zip(subjects, concerns, strict=True)
            if found
        ]
        if not all(allow_rules) or _first_match(self._policy.ask, subjects):
            return None
        if allow_rules and (rule := allow_rules[0]):
            return _by_rule(rule, "allows this", allow=True)
        return Verdict(allow=True, reason=_allow_reason(call, subjects), rule="ordinary-work")

    def _allow_rule(self, subject: Subject, doubts: Sequence[Doubt]) -> Rule | None:
        matching = (rule for rule in self._policy.allow if rule.matches(subject, allowing=True))
        return next(
            (r for r in matching if all(r.resolves(each, subject) for each in doubts)), None
        )

    def _check_examples(self, rule: Rule, node: YamlNode, *, allowing: bool) -> None:
        tool = (rule.applies_to_tools or ["Bash"])[0]
        for key, examples in (("match", rule.examples.match), ("no_match", rule.examples.no_match)):
            for index, example in enumerate(examples):
                given = example_input(tool, example)
                call = ToolCall(
                    tool=tool, input=given, cwd=_EXAMPLE_SCOPE.root, scope=_EXAMPLE_SCOPE
                )
                try:
                    matched = any(
                        rule.matches(each, allowing=allowing) for each in self._subjects(call)
                    )
                except (Malformed, TooComplex):
                    raise node[key][index].error(f"not a usable {tool} call; rewrite it") from None
                if matched != (key == "match"):
                    raise node[key][index].error(
                        f"the rule {rule.name!r} {'matches' if matched else 'does not match'} "
                        f"{one_line(example, 80)!r}; correct the rule or the example"
                    )


def _concerns(subject: Subject) -> list[Concern]:
    effects = dict.fromkeys(subject.action.effects)
    found = [concern for effect in effects for concern in subject.assessor.concerns(effect)]
    if subject.call.scope.step is not None:
        return found
    return [Doubt.UNFAMILIAR if _is_only_for_steps(concern) else concern for concern in found]


def _is_only_for_steps(concern: Concern) -> bool:
    return isinstance(concern, Hazard) and HAZARDS[concern.name].get("only_in_a_step", False)


def _first_match(rules: Sequence[Rule], subjects: Sequence[Subject]) -> Rule | None:
    return next((rule for rule in rules if any(map(rule.matches, subjects))), None)


def _deny(hazard: Hazard) -> Verdict:
    known = HAZARDS[hazard.name]
    reason = known["reason"].format(one_line(for_display(hazard.subject), 160))
    return Verdict(allow=False, reason=reason, rule=hazard.name, category=known["category"])


def _by_rule(rule: Rule, says: str, *, allow: bool) -> Verdict:
    reason = one_line(f"the project's rule {rule.name!r} {says}", 600)
    return Verdict(allow=allow, reason=reason, rule=rule.name, category=rule.risk_category)


def _allow_reason(call: ToolCall, subjects: Sequence[Subject]) -> str:
    commands = (subject.action.words for subject in subjects)
    names = dict.fromkeys(posixpath.basename(words[0]) for words in commands if words)
    return one_line(f"{', '.join(names) or call.tool}: ordinary work within the agent's scope")
