"""Tests of the behaviour that the kernel requires of every adapter."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import attrs
import pytest

from gauntlet import (
    Access,
    Done,
    Run,
    Rung,
    Step,
    StepCheck,
    StepContext,
    ToolCall,
    Verdict,
    hookimpl,
)
from gauntlet.scripted_model import Call, ModelRequest, ModelServer, Refuse, Say, Script
from gauntlet.testing._scratch import SLUG, Scratch

_PROFILE = "agent"
# No adapter may take any of this for a flag, a command or a file to attach.
_SPECIAL_TEXT = "--help /clear @README.md $(touch ran) `id` \"'\\ caf\u00e9 \U0001f600"


@attrs.frozen
class _Sum:
    total: int


@attrs.frozen(kw_only=True)
class _Ask(Step):
    prompt: str = "Begin."
    access: Access = "none"
    typed: bool = False

    def check(self, check: StepCheck) -> None:
        check.agent(_PROFILE, self.access)

    def execute(self, ctx: StepContext) -> Done:
        if self.typed:
            return Done(str(ctx.agent("ask", _PROFILE, self.prompt, access="none", returns=_Sum)))
        return Done(ctx.agent("ask", _PROFILE, self.prompt, access=self.access).strip())


class _KeywordRung(Rung):
    def judge(self, call: ToolCall) -> Verdict:
        forbidden = "forbidden" in str(call.input) or call.scope.access != "write"
        return Verdict(allow=not forbidden, reason="its name decides")


class _Plugin:
    @hookimpl
    def gauntlet_step_types(self) -> dict[str, type[Step]]:
        return {"conformance": _Ask}

    @hookimpl
    def gauntlet_judge_rungs(self) -> dict[str, type[Rung]]:
        return {"conformance": _KeywordRung}


class AdapterConformance:
    """A test suite for adapters. Each test drives a real run with a scripted model.

    Subclass it as `Test…`. Override `profile`, and also `shell` if the adapter has tools.
    """

    scratch: Scratch
    server: ModelServer

    def profile(self, server: ModelServer) -> Mapping[str, Any]:
        """Return the config of an agent profile whose model is at `server.url`.

        Turn off the CLI's own retries in it.
        """
        raise NotImplementedError

    def shell(self, command: str) -> Call:  # noqa: ARG002
        """Return the tool call with which the model runs a shell `command`."""
        pytest.skip("the adapter has no tools")

    def structured(self, value: dict[str, Any]) -> Say | Call:
        """Return the answer with which the model gives `value` as structured output."""
        return Say(json.dumps(value))

    @pytest.fixture(autouse=True)
    def _in_a_scratch_project(self, scratch: Scratch) -> Iterator[None]:
        scratch.plugins["conformance"] = _Plugin()
        self.scratch = scratch
        with ExitStack() as self._servers:
            yield

    def _drive(self, script: Script, to: str = "done", **keys: Any) -> Run:
        self.server = self._servers.enter_context(ModelServer(script))
        agents = {_PROFILE: dict(self.profile(self.server))}
        self.scratch.configure(agents=agents, dependency_retry_attempts=0)
        self.scratch.pipeline({"id": "ask", "type": "conformance", **keys})
        return self._run_command("run", to)

    def _run_command(self, verb: str, to: str) -> Run:
        result = self.scratch.cli(verb, SLUG)
        assert not result.stderr.startswith("error:"), result.stderr
        assert self.scratch.run().situation in to.split(" or "), result.stdout
        return self.scratch.run()

    def test_a_long_and_awkward_prompt_arrives_as_text(self) -> None:
        prompt = f"{_SPECIAL_TEXT}\n\n{'A line of the prompt. ' * 10_000}The end."

        run = self._drive([Say(_SPECIAL_TEXT)], prompt=prompt)

        assert run.state.step("ask").note == _SPECIAL_TEXT
        assert self.server.requests[0].text.count(prompt) == 1
        assert "A scratch project" not in self.server.requests[0].text
        assert not (run.worktree / "ran").exists()

    def test_a_schema_reaches_the_model_and_its_reply_is_read(self) -> None:
        run = self._drive([self.structured({"total": 3})], typed=True)

        assert run.state.step("ask").note == str(_Sum(3))
        assert "total" in json.dumps(self.server.requests[0].body)

    def test_a_reply_that_does_not_fit_is_repaired_and_all_usage_counts_once(self) -> None:
        run = self._drive([Say("Three."), self.structured({"total": 3})], typed=True)

        assert run.state.step("ask").note == str(_Sum(3))
        assert "Three." in self.server.requests[-1].text
        usage, requests = run.state.totals, len(self.server.requests)
        assert (usage.input_tokens, usage.output_tokens) == (100 * requests, 10 * requests)
        assert usage.cached_input_tokens == 40 * requests

    def test_an_outage_parks_and_a_resume_goes_on(self) -> None:
        self._drive([Refuse(503), Say("Back.")], to="parked_provider_unavailable")

        assert self._run_command("resume", "done").state.step("ask").note == "Back."

    def test_a_bad_login_halts(self) -> None:
        self._drive([Refuse(401, "invalid key")], to="halted")

    def test_a_silent_model_is_given_up_at_the_time_limit(self) -> None:
        def never(_: ModelRequest) -> Say:
            time.sleep(60)
            return Say("Too late.")

        self._drive(never, to="halted or parked_provider_unavailable", timeout_s=2)

    def test_an_allowed_call_runs_in_the_worktree_and_a_denied_one_does_not(self) -> None:
        calls = [self.shell("touch forbidden"), self.shell("touch allowed")]

        run = self._drive([*calls, Say("Done.")], access="write")

        made = [(run.worktree / name).exists() for name in ("allowed", "forbidden")]
        assert made == [True, False]
        assert (run.state.step("ask").allowed, run.state.step("ask").denied) == (1, 1)
        assert "touch allowed" in (run.step_folder("ask") / "ask/transcript.md").read_text()

    def test_the_model_is_told_why_a_call_was_denied(self) -> None:
        self._drive([self.shell("touch forbidden"), Say("Oh.")], to="halted", access="write")

        assert "its name decides" in self.server.requests[-1].text

    def test_a_task_with_no_access_changes_nothing(self) -> None:
        run = self._drive([self.shell("touch made"), Say("Done.")])

        assert not (run.worktree / "made").exists()
