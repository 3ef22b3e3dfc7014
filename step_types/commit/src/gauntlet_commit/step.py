"""The `commit` step. An invalid draft of the message is repaired, and never stops the run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

import attrs

from gauntlet import Changes, Done, Fail, Step, StepCheck, StepContext, fenced
from gauntlet.gates import Highlights, write_highlights
from gauntlet_commit import CommitSettings
from gauntlet_commit.checkpoints import squash
from gauntlet_commit.message import LABEL, check_message, has_label, repair_message


@attrs.frozen(kw_only=True)
class Commit(Step):
    takes_response: ClassVar[bool] = True
    ignored_keys: ClassVar[Mapping[str, str]] = {
        "plan_section": "the drafter always sees the current phase's section"
    }

    agent: str = "builder"
    message: str | None = None
    message_agent: str | None = None
    prompt: str = "prompts/commit-message.md"
    max_redrafts: int = attrs.field(default=2, validator=attrs.validators.ge(0))
    phase: str | None = None

    def check(self, check: StepCheck) -> None:
        if self.message is not None and self.message_agent:
            raise check.error("message", "give only one of `message` and `message_agent`")
        if self.message is not None and not self.message.strip():
            raise check.error("message", "is empty; write one, or leave the key out")
        if self.message_agent:
            check.agent(self.message_agent, "none")
            check.asset(self.prompt)

    def execute(self, ctx: StepContext) -> Done:
        label, base = self._label(ctx), _base(ctx)
        changes = ctx.changes(base, documents=label in ("PRD", "PLAN"))
        dirty = ctx.git.revision().dirty
        if not changes and not dirty:
            problem = f"nothing has changed in {label}, so there is nothing to commit"
            raise Fail(problem, reason="precondition")
        # Checkpoints alone get an empty commit on top, so that the log shows where the phase ends.
        subjects = ctx.git("log", "--no-show-signature", "--format=%s", f"{base}..HEAD").split("\n")
        needed = dirty or not any(has_label(subject, label) for subject in subjects)
        message = self._message(ctx, label, changes) if needed else ""
        if needed and ctx.config.get(CommitSettings).checkpoint_commits == "squash":
            message += squash(ctx, label, base)
        sha = ctx.commit("commit", message, author=self.agent, phase=label, base=base, empty=needed)
        if isinstance(ctx.item, Mapping) and (goal := ctx.item.get("goal")):
            title = ctx.item.get("title")
            write_highlights(
                ctx.folder, Highlights(goal=f"{title}: {goal}" if title else str(goal))
            )
        return Done(f"{sha[:10]} {ctx.run.state.commits[-1].subject}")

    def _label(self, ctx: StepContext) -> str:
        for text in (f"{ctx.state.label}: ", self.message or ""):
            if not self.phase and (found := LABEL.match(text)):
                return found[1]
        return self.phase or f"P{(ctx.state.iteration or 0) + 1}"

    def _message(self, ctx: StepContext, label: str, changes: Changes) -> str:
        if ctx.feedback and ctx.feedback.kind == "response":
            with suppress(ValueError):
                check_message(ctx.feedback.text, label)
                return ctx.feedback.text
        if self.message:
            return self.message
        phase = ctx.item if isinstance(ctx.item, Mapping) else {}
        draft = ""
        if self.message_agent:
            sections = [ctx.assets.read(self.prompt).strip(), fenced("The label", label)]
            if intent := phase.get("section") or phase.get("goal"):
                sections.append(fenced("What the plan asked for", str(intent)))
            draft = ctx.agent(
                "draft",
                self.message_agent,
                "\n\n".join([*sections, changes.section("The change"), *ctx.guidance()]),
                access="none",
                validate=lambda reply: check_message(reply, label),
                repairs=self.max_redrafts,
                log_as=".",
            )
        summary = str(phase.get("title") or f"Commit the work on {ctx.run.slug}")
        body = f"{phase.get('goal', '')}\n\n{changes.stat}".strip() or "No files changed."
        return repair_message(draft, label, summary=summary, body=body)


def _base(ctx: StepContext) -> str:
    """Where the work to commit begins: after the last commit of an earlier step in this pass."""
    earlier = ctx.run.state.leading_to(ctx.state)[:-1]
    commits = [sha for step in earlier for sha in step.memory.commits.values()]
    return commits[-1] if commits else ctx.base_commit
