"""Traces a script through its branches, pipes and loops, and records each command's effects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import product, takewhile
from typing import assert_never

import attrs

from gauntlet_judge_policy import limits
from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Action, Doubt, Effect
from gauntlet_judge_policy.programs import environment
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.launch import launch
from gauntlet_judge_policy.programs.outputs import is_listing
from gauntlet_judge_policy.shell import expansion, redirects, syntax
from gauntlet_judge_policy.shell.arithmetic import Counters
from gauntlet_judge_policy.shell.builtins import BUILTINS, DECLARATIONS
from gauntlet_judge_policy.shell.parser import parse
from gauntlet_judge_policy.shell.state import Outcome, State


class Walker:
    """Traces one tool call. Input and output are strings, with placeholders for unknown text."""

    def __init__(
        self,
        root: str,
        scratch: str,
        budget: limits.Budget,
        tool_folders: frozenset[str],
        *,
        confined: bool,
    ) -> None:
        self.root = root
        self.confined = confined
        self.scratch = scratch
        self.tool_folders = tool_folders
        self.budget = budget
        self.actions: list[Action] = []
        self.files: dict[str, str] = {}
        self.jumps: list[State] = []
        self.has_removed = False
        self._counters = Counters()
        self._depth = 0
        self._upstream: Action | None = None

    def script(self, text: str, state: State, stdin: str = "") -> Outcome:
        if UNKNOWN in text:
            self._note(Doubt.UNRESOLVED)
        node = parse(text.replace(UNKNOWN, "${_}"), self.budget, self._depth)
        with self._nested():
            return self._visit(node, state, stdin)

    def command(self, action: Action, state: State, stdin: str) -> Outcome:
        with self._nested():
            return self._run(self._begin(action, state, stdin))

    def _visit(self, node: syntax.Node, state: State, stdin: str) -> Outcome:
        self.budget.spend(1 + len(state.variables) // 20)
        match node:
            case syntax.Command():
                return self._command(node, state, stdin)
            case syntax.Redirected():
                with self._nested():
                    return self._redirected(node, state, stdin)
            case syntax.Block():
                return self._block(node, state, stdin)
            case syntax.Chain():
                return self._chain(node, state, stdin)
            case syntax.Pipeline():
                return self._pipeline(node, state, stdin)
            case syntax.Subshell():
                with self._nested():
                    return Outcome.of(state, self._visit(node.body, state, stdin).output)
            case syntax.Branches():
                with self._nested():
                    return self._branches(node, state, stdin)
            case syntax.Loop():
                with self._nested():
                    return self._loop(node, state, stdin)
            case syntax.Unsupported():
                self._note(Doubt.UNRESOLVED)
                return self._visit(node.body, state, stdin)
        assert_never(node)

    def _block(self, block: syntax.Block, state: State, stdin: str) -> Outcome:
        outcome, outputs = Outcome.of(state), []
        for statement in block.statements:
            outcome = self._visit(statement, outcome.state, stdin)
            outputs.append(outcome.output)
        return attrs.evolve(outcome, output="".join(outputs))

    def _chain(self, chain: syntax.Chain, state: State, stdin: str) -> Outcome:
        last = self._visit(chain.first, state, stdin)
        succeeded, failed, outputs = last.succeeded, last.failed, [last.output]
        for operator, node in chain.rest:
            if operator == "&&":
                last = self._visit(node, succeeded, stdin)
                succeeded, failed = last.succeeded, last.failed.merge(failed)
            else:
                last = self._visit(node, failed, stdin)
                succeeded, failed = succeeded.merge(last.succeeded), last.failed
            outputs.append(last.output)
        return Outcome(succeeded, failed, _any_of(outputs))

    def _pipeline(self, pipeline: syntax.Pipeline, state: State, stdin: str) -> Outcome:
        for stage in pipeline.stages:
            last = self._visit(stage, state, stdin)
            stdin, self._upstream = last.output, self.actions[-1] if self.actions else None
        self._upstream = None
        # zsh runs the last stage in the shell itself.
        return Outcome.of(state.merge(last.state), stdin)

    def _branches(self, branches: syntax.Branches, state: State, stdin: str) -> Outcome:
        outputs = []
        for option in branches.options:
            outcome = self._visit(option, state, stdin)
            state = state.merge(outcome.state)
            outputs.append(outcome.output)
        return Outcome.of(state, _any_of(outputs))

    def _loop(self, loop: syntax.Loop, state: State, stdin: str) -> Outcome:
        """Repeat until the state stops changing. A loop over plain words needs only one pass."""
        values = self._expand(loop.values, state, stdin)
        is_counted = loop.variable and not any(char in "".join(values) for char in "\0*?[")
        # `while read` takes a list of paths line by line.
        reads_lines = not loop.variable and is_listing(stdin)
        inputs = stdin.splitlines(keepends=True) if reads_lines else [stdin]
        first_jump, outputs = len(self.jumps), []
        while True:
            before, counters = state, len(self._counters.names)
            for value, given in product(dict.fromkeys(values) or [UNKNOWN], inputs):
                start = state
                if loop.variable:
                    self._note(*environment.assignment_effects(loop.variable, value))
                    start = state.assign(loop.variable, value)
                outcome = self._visit(loop.body, start, given)
                state = reduce(State.merge, [outcome.state, *self.jumps[first_jump:]], state)
                outputs.append(outcome.output)
            is_settled = state == before and counters == len(self._counters.names)
            if is_settled or (is_counted and len(set(values)) == len(values)):
                return Outcome.of(state, _any_of(outputs))

    def _command(self, command: syntax.Command, state: State, stdin: str) -> Outcome:
        settings = list(takewhile(expansion.is_assignment, command.words))
        inner = state
        assignments = []
        for setting in settings:
            assignments.append(
                expansion.expand_unsplit(setting, partial(self._evaluate, inner, stdin))
            )
            inner = environment.apply_assignment(inner, assignments[-1])
        words = self._expand(command.words[len(settings) :], state, stdin)
        targets = self._targets(command.redirects, state, stdin)
        call = self._begin(Action(tuple(words)), state, stdin)
        for assignment in assignments:
            if not environment.only_affects(words, assignment):
                environment.record(call, assignment, exported=bool(words))
        with redirects.applied(call, targets) as streams:
            call.state = inner
            outcome = self._run(call) if words else Outcome.of(inner, UNKNOWN if targets else "")
            streams.output = outcome.output
        if words and settings:
            # Whether such an assignment lasts after its command depends on the shell.
            names = (each.partition("=")[0].removesuffix("+") for each in assignments)
            outcome = Outcome.of(outcome.state.merge(outcome.state.restore(names, state)))
        failed = outcome.failed.merge(state) if targets else outcome.failed
        return Outcome(outcome.succeeded, failed, streams.output)

    def _redirected(self, node: syntax.Redirected, state: State, stdin: str) -> Outcome:
        targets = self._targets(node.redirects, state, stdin)
        call = self._begin(Action(), state, stdin)
        with redirects.applied(call, targets) as streams:
            outcome = self._visit(node.body, state, call.stdin)
            streams.output = outcome.output
        return Outcome(outcome.succeeded, outcome.failed.merge(state), streams.output)

    def _begin(self, action: Action, state: State, stdin: str) -> Invocation:
        size = sum(map(len, action.words)) + len(stdin)
        self.budget.spend(len(action.words) + size // 2_000)
        action.stdin, action.piped_from = stdin, self._upstream
        self.actions.append(action)
        return Invocation(self, action, state, stdin)

    def _run(self, call: Invocation) -> Outcome:
        name, *arguments = call.action.words
        if name in BUILTINS:
            return BUILTINS[name](call, arguments)
        state = call.state
        return Outcome.of(state, launch(call))

    def _expand(self, words: Sequence[syntax.Word], state: State, stdin: str) -> list[str]:
        evaluate = partial(self._evaluate, state, stdin)
        expanded: list[str] = []
        for word in words:
            if expanded and expanded[0] in DECLARATIONS and expansion.is_assignment(word):
                # Unlike in a plain assignment, braces expand here.
                rest = UNKNOWN if expansion.has_braces(word) else ""
                expanded.append(expansion.expand_unsplit(word, evaluate) + rest)
            else:
                expanded += expansion.expand_fields(word, evaluate, self.budget)
        return expanded

    def _targets(
        self, written: Sequence[syntax.Redirect], state: State, stdin: str
    ) -> list[tuple[syntax.Redirect, str]]:
        evaluate = partial(self._evaluate, state, stdin)
        targets = []
        for redirect in written:
            if redirect.operator.startswith("<<"):
                words = [expansion.expand_unsplit(redirect.target, evaluate)]
            else:
                words = expansion.expand_fields(redirect.target, evaluate, self.budget)
            targets += [(redirect, word) for word in words]
        return targets

    def _evaluate(
        self,
        state: State,
        stdin: str,
        piece: syntax.Parameter | syntax.Substitution | syntax.Computed,
    ) -> str:
        match piece:
            case syntax.Parameter():
                value = self._counters.blur(piece.name, environment.value(state, piece.name))
                value = expansion.operate(value, piece.operation)
                if UNKNOWN in value:
                    self._note(*environment.read_effects(piece.name))
            case syntax.Computed():
                text = expansion.expand_unsplit(piece.inner, partial(self._evaluate, state, stdin))
                for name in self._counters.add(text, state, self.budget):
                    self._note(*environment.assignment_effects(name, "0"))
                value = piece.value
            case syntax.Substitution():
                value = self._visit(syntax.Subshell(piece.body), state, stdin).output.rstrip("\n")
                if piece.as_file:
                    name = f"/dev/fd/{len(self.files) + 63}"
                    self.files[name], value = value, name
        self.budget.spend(1 + len(value) // 200)
        return value

    def _note(self, *effects: Effect) -> None:
        if effects:
            self.actions.append(Action(effects=list(effects)))

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        limits.check_depth(self._depth)
        yield
        self._depth -= 1


def _any_of(outputs: Sequence[str]) -> str:
    """The output of commands that may or may not run."""
    return DOWNLOADED if any(DOWNLOADED in output for output in outputs) else UNKNOWN
