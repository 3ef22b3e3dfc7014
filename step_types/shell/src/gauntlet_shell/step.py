"""A command that passes by exiting 0."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from gauntlet import (
    Config,
    Done,
    Fail,
    GauntletError,
    Halt,
    Policy,
    ProcessResult,
    ScratchTree,
    Step,
    StepCheck,
    StepContext,
    display_path,
    one_line,
    suggest,
)
from gauntlet_shell.scope import check_scope, select_tests

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")


@attrs.frozen(kw_only=True)
class Shell(Step):
    """It is the user's own, and so not confined, unless it runs the tests or sets `sandbox`."""

    run: str
    test_scope: Literal["phase", "full"] | None = None
    sandbox: bool = False
    repeat_on_merge: bool | None = None
    item: str | None = None

    def check(self, check: StepCheck) -> None:
        if not self.run.strip() or "\0" in self.run:
            raise check.error("run", "is no command; give one, such as `make test`")
        with check.blaming("run"):
            keys = [
                _config_key(found, check.config.values) for found in _PLACEHOLDER.finditer(self.run)
            ]
        if self.test_scope:
            check_scope(self.test_scope, _PLACEHOLDER.sub("", self.run).strip(), keys, check)
        for key in keys:
            try:
                _config_text(key, check.config)
            except GauntletError as error:
                check.obstacle(str(error))

    def execute(self, ctx: StepContext) -> Done:
        command, env = self._command(ctx.config), dict[str, str]()
        if self.test_scope:
            command, env = select_tests(self.test_scope, command, ctx)
        return self._run(ctx, command, env, None)

    def retest(self, ctx: StepContext, inside: ScratchTree) -> Done | None:
        """A merge can break any test, so all of them run, whatever the `test_scope`."""
        if not self._runs_tests:
            return None
        env = {"GAUNTLET_TEST_MODE": "full"} if self.test_scope else {}
        return self._run(ctx, self._command(ctx.config), env, inside)

    def _command(self, config: Config) -> str:
        return _PLACEHOLDER.sub(
            lambda found: _config_text(_config_key(found, config.values), config), self.run
        )

    def _run(
        self, ctx: StepContext, command: str, env: dict[str, str], inside: ScratchTree | None
    ) -> Done:
        env = env | self._item_variable(ctx)
        shown = f"`{one_line(command, 80)}`"
        if not self._runs_tests:
            policy = Policy(writable=(ctx.git.path,))
            result = ctx.spawn(command, env=env, policy=policy if self.sandbox else None)
            if result.timed_out or result.exit_code != 0:
                raise self._failure(ctx, shown, result)
            return Done(f"{shown} passed")
        # The readers of test reports are slow to import, and other commands need none of them.
        from gauntlet_shell.suite import run_suite

        suite = run_suite(ctx, command, env, inside)
        if not suite.passes:
            raise self._failure(ctx, shown, suite.last.process, suite.remarks())
        return suite.success(shown, whole=env.get("GAUNTLET_TEST_MODE") != "phase")

    def _item_variable(self, ctx: StepContext) -> dict[str, str]:
        """An agent may have written the item, so it is never put into the command itself."""
        item = self.item or ctx.item
        return {} if item is None else {"GAUNTLET_ITEM": _as_text(item)}

    def _failure(
        self, ctx: StepContext, shown: str, result: ProcessResult, remarks: Sequence[str] = ()
    ) -> Halt | Fail:
        output = ctx.folder / "output.txt"
        if result.timed_out:
            problem = f"{shown} was ended after {self.timeout_s:g} s; resume to run it again"
            return Halt("timeout", problem, details=result.tail, evidence=output)
        details = [*result.tail, *remarks]
        return Fail(f"{shown} exited {result.exit_code}", details=details, evidence=output)

    @property
    def _runs_tests(self) -> bool:
        return any("test_command" in found[1] for found in _PLACEHOLDER.finditer(self.run))


def _config_key(placeholder: re.Match[str], values: Mapping[str, Any]) -> str:
    root, _, key = placeholder[1].strip().partition(".")
    if root != "config":
        raise GauntletError(
            f"cannot fill {one_line(placeholder[0], 40)}; only {{{{config.KEY}}}} is filled, "
            "so move other double braces into a script"
        )
    if key not in values:
        raise GauntletError(f"no config key {key!r}; {suggest(key, values)}")
    return key


def _config_text(key: str, config: Config) -> str:
    value = config.values[key]
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise GauntletError(f"{display_path(config.path)}: {key} holds no text; set it")
    return str(value)


def _as_text(item: Any) -> str:
    if isinstance(item, Mapping):
        # A phase's section is prose for prompts, and may be more than an environment can hold.
        item = {key: value for key, value in item.items() if key != "section"}
    return item if isinstance(item, str) else json.dumps(item, default=str)
