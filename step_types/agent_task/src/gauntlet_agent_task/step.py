"""The `agent_task` step."""

from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from typing import ClassVar

import attrs

from gauntlet import (
    Access,
    Adapter,
    Done,
    Fail,
    GauntletError,
    Halt,
    Park,
    Revision,
    Step,
    StepCheck,
    StepContext,
    display_path,
    fenced,
    one_line,
)
from gauntlet_agent_task.draft import Draft
from gauntlet_agent_task.inputs import Input, item_section
from gauntlet_agent_task.markers import after_marker
from gauntlet_agent_task.validators import SCHEMA, Validator, find_validator

_AMENDMENT = "AMENDMENT NEEDED"
_HOW_TO_AMEND = (
    "Edit the document in your checkout, and respond again. It goes through any review and "
    "gate that it has, and then this step continues."
)
_ALREADY_SETTLED = (
    "A person has already decided this very question, and their decision binds you. "
    "Do the task as they decided."
)


@attrs.frozen
class _Start:
    revision: Revision
    denied: int


@attrs.frozen(kw_only=True)
class AgentTask(Step):
    takes_response: ClassVar[bool] = True
    takes_rejection: ClassVar[bool] = True
    ignored_keys: ClassVar[Mapping[str, str]] = {
        "disposition_agent": "your response reaches the agent word for word",
        "findings_schema": "use `schema`, or a review_cycle step",
    }

    agent: str
    prompt: str | None = None
    prompt_text: str | None = None
    inputs: list[str | Input] = attrs.Factory(list)
    output: str | None = None
    draft: Draft | None = None
    validate: str | None = None
    schema: str | None = None
    commit_output: bool = False
    phase: str | None = None
    repo_write: bool | None = None
    halt_on: str | None = None
    require_signal: str | None = None
    preconditions_from: str | None = None

    def check(self, check: StepCheck) -> None:
        if (self.prompt is None) == (self.prompt_text is None):
            raise check.error("prompt", "give exactly one of `prompt` and `prompt_text`")
        if self.prompt:
            check.asset(self.prompt)
        profile = check.agent(self.agent, self._access(check.config.profiles.get(self.agent)))
        for given in self._inputs:
            check.needs(given.name)
            if given.mode != "inline" and not profile.uses_tools:
                problem = f"{self.agent} cannot read files, so give {given.name} `mode: inline`"
                raise check.error("inputs", problem)
            if given.mode == "phase" and (given.name, check.loop) != ("plan.md", "plan.phases"):
                problem = "`mode: phase` is only for plan.md, under `foreach: plan.phases`"
                raise check.error("inputs", problem)
        if self.preconditions_from:
            check.preflight("preconditions_from", self.preconditions_from)
        if self.output:
            check.provides(self.output)
        if self.draft:
            with check.blaming("draft"):
                self.draft.check(check, self.output)
        for key in ("validate", "schema", "commit_output", "draft"):
            if getattr(self, key) and not self.output:
                raise check.error(key, "needs `output`, the artifact that keeps the agent's reply")
        if self.validate and self.schema:
            raise check.error("schema", "give only one of `schema` and `validate`")
        if self._validator_name:
            with check.blaming("validate" if self.validate else "schema"):
                find_validator(self._validator_name, check.plugins, check.asset)

    def execute(self, ctx: StepContext) -> Done:
        if self.preconditions_from and (unmet := ctx.preconditions(self.preconditions_from)):
            raise Halt("precondition", f"{unmet[0]}; fix that and resume", details=unmet[1:])
        if self._draft(ctx) and ctx.once("complete", partial(self._needs_no_additions, ctx)):
            return Done(f"your {self.output} lacks nothing, so {self.agent} was not asked")
        start = ctx.once("start", lambda: _Start(ctx.git.revision(), ctx.state.denied), _Start)
        reply = self._call_until_settled(ctx, start)
        if self.require_signal and after_marker(reply, self.require_signal) is None:
            problem = f"{self.agent} did not end with the signal {self.require_signal!r}"
            raise Fail(problem, details=reply.splitlines()[-20:])
        if self.output:
            return self._store_output(ctx, self.output, reply)
        writes = self._access(ctx.config.profile(self.agent)) == "write"
        if writes and ctx.state.denied > start.denied and _has_changed_nothing(ctx, start):
            raise Fail(
                f"the judge denied calls of {self.agent}, which then changed nothing",
                reason="judge_deny",
                evidence=ctx.folder / "transcript.md",
            )
        return Done(one_line(reply, 200) or f"{self.agent} finished")

    @property
    def _inputs(self) -> list[Input]:
        return [Input(name=given) if isinstance(given, str) else given for given in self.inputs]

    @property
    def _validator_name(self) -> str | None:
        return SCHEMA + self.schema if self.schema else self.validate

    def _access(self, profile: Adapter | None) -> Access:
        """An agent without tools is accepted only if the task has an `output`."""
        has_tools = profile is None or profile.uses_tools
        if self.repo_write or (self.repo_write is None and (has_tools or not self.output)):
            return "write"
        return "read" if has_tools else "none"

    def _validator(self, ctx: StepContext) -> Validator:
        if not self._validator_name:
            return lambda _text, _origin: None
        return find_validator(self._validator_name, ctx.plugins, ctx.assets.read)

    def _draft(self, ctx: StepContext) -> Draft | None:
        return self.draft if self.output in ctx.run.state.start.supplied else None

    def _complaint(self, ctx: StepContext, name: str) -> str | None:
        """Return what the validator finds wrong with the artifact as it is now."""
        origin = display_path(ctx.artifacts.published_path(name))
        try:
            self._validator(ctx)(ctx.artifacts.read(name), origin)
        except GauntletError as error:
            return str(error)
        return None

    def _needs_no_additions(self, ctx: StepContext) -> bool:
        can_tell = self._validator_name and not ctx.feedback
        return bool(can_tell and self.output and not self._complaint(ctx, self.output))

    def _output_from(self, ctx: StepContext, reply: str) -> str:
        if self.output and (draft := self._draft(ctx)):
            return draft.merged(ctx.plugins, ctx.artifacts.read(self.output), reply)
        return reply

    def _call_until_settled(self, ctx: StepContext, start: _Start) -> str:
        """Call the agent, and call it again after a person has decided each conflict."""
        details = [f"Its whole reply: {ctx.run.relative(ctx.folder / 'transcript.md')}"]
        for number in count(1):
            key = f"task-{number}"
            reply = self._call(ctx, key, after_decision=number > 1)
            question, amendment = self._question(reply), after_marker(reply, _AMENDMENT)
            if number > 1 and amendment is not None:
                needed = one_line(f"your decision needs an amendment first: {amendment}", 900)
                ctx.ask(key, needed, [_HOW_TO_AMEND, *details])
            elif question is None:
                break
            elif not ctx.once(f"{key}/settled", partial(_is_settled, ctx, question)):
                ctx.ask(key, question, details)
            elif self.output or _has_changed_nothing(ctx, start):
                raise Fail(f"{self.agent} would not follow your decision", details=[question])
            else:
                ctx.warn(f"{self.agent} did the work, but still disputes your decision")
                break
        return reply

    def _call(self, ctx: StepContext, key: str, *, after_decision: bool) -> str:
        def validate(reply: str) -> None:
            question = self._question(reply)
            if question is not None and _is_settled(ctx, question):
                raise ValueError(_ALREADY_SETTLED)
            if question is None and after_marker(reply, _AMENDMENT) is None:
                self._validator(ctx)(self._output_from(ctx, reply), self.output or "the reply")

        access = self._access(ctx.config.profile(self.agent))
        prompt = self._prompt(ctx)
        if after_decision:
            marker = f"The marker for a conflict is `{self.halt_on}:`."
            prompt += f"\n\n{ctx.assets.read('prompts/after-decision.md').strip()} {marker}"
        return ctx.agent(key, self.agent, prompt, access=access, validate=validate, log_as=".")

    def _prompt(self, ctx: StepContext) -> str:
        draft = self._draft(ctx)
        asset = draft.prompt if draft else self.prompt
        sections = [ctx.assets.read(asset) if asset else self.prompt_text or ""]
        sections += (given.section(ctx) for given in self._inputs)
        if ctx.item is not None:
            sections.append(item_section(ctx.item))
        if self.output and draft:
            sections.append(fenced(f"The existing {self.output}", ctx.artifacts.read(self.output)))
            if complaint := self._complaint(ctx, self.output):
                sections.append(fenced("What the check says of it", complaint))
        elif self.output and ctx.feedback and ctx.artifacts.exists(self.output):
            sections.append(fenced(f"Your earlier {self.output}", ctx.artifacts.read(self.output)))
        if self._validator_name and self._validator_name.startswith(SCHEMA):
            schema = ctx.assets.read(self._validator_name.removeprefix(SCHEMA).strip())
            sections.append(fenced("Reply with bare JSON that fits this schema", schema))
        return "\n\n".join(section.strip() for section in (*sections, *ctx.guidance()))

    def _question(self, reply: str) -> str | None:
        conflict = after_marker(reply, self.halt_on) if self.halt_on else None
        if conflict is None:
            return None
        return one_line(f"{self.agent} reports {self.halt_on}: {conflict}", 900)

    def _store_output(self, ctx: StepContext, name: str, reply: str) -> Done:
        """Store the reply even if it is invalid, so that a person can fix it and resume."""
        if not reply.strip():
            raise Fail(f"{self.agent} gave an empty reply for {name}")
        text, verb, done = reply.strip() + "\n", "Author", "wrote"
        if self._draft(ctx):
            text = ctx.once("merged", partial(self._completed_draft, ctx, name, reply))
            verb, done = "Complete", "completed your"
        ctx.once("stored", lambda: ctx.artifacts.write(name, text))
        if self.commit_output or ctx.artifacts.is_document(name):
            label = self.phase or PurePosixPath(name).stem.upper()
            message = f"{label}: {verb} {name}\n\nWritten in the step {ctx.state.title}."
            ctx.commit_document(name, ctx.artifacts.read(name), message, author=self.agent)
        if complaint := self._complaint(ctx, name):
            first, *more = complaint.splitlines()
            raise Park("artifact_invalid", first, details=more)
        was_edited = ctx.state.attempts[:-1] and ctx.artifacts.read(name) != text
        suffix = ", and you mended it" if was_edited else ""
        return Done(f"{self.agent} {done} {name}{suffix}")

    def _completed_draft(self, ctx: StepContext, name: str, reply: str) -> str:
        try:
            return self._output_from(ctx, reply)
        except GauntletError as error:
            ctx.warn(one_line(f"{name} is unchanged, as {self.agent} gave nothing usable: {error}"))
            return ctx.artifacts.read(name)


def _is_settled(ctx: StepContext, question: str) -> bool:
    return any(decision.asked == question for decision in ctx.run.state.decisions)


def _has_changed_nothing(ctx: StepContext, start: _Start) -> bool:
    return ctx.git.content(ctx.git.revision()) == ctx.git.content(start.revision)
