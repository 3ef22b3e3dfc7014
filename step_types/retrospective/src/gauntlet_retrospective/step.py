"""The `retrospective` step. It only proposes changes, and an error in it is only a warning."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import ClassVar

import attrs

from gauntlet import Done, Park, Project, Step, StepCheck, StepContext, fenced, one_line
from gauntlet_retrospective.allow_rules import propose_rules
from gauntlet_retrospective.drafting import (
    SYNTHESIS_PROMPT,
    Drafts,
    check_drafts,
    history_sections,
    save_drafts,
    synthesis_prompt,
)
from gauntlet_retrospective.store import Proposal, load_proposals


@attrs.frozen(kw_only=True)
class Retrospective(Step):
    """Each of `agents` first reflects on its own part. Allow rules need no `proposer`."""

    ignored_keys: ClassVar[Mapping[str, str]] = {"proposals_optional": "it never fails a run"}

    agents: list[str] = attrs.Factory(list)
    proposer: str | None = None
    retro_prompt: str = "prompts/retro.md"
    synthesis_prompt: str = SYNTHESIS_PROMPT

    def check(self, check: StepCheck) -> None:
        for profile in filter(None, (*self.agents, self.proposer)):
            check.agent(profile, "none")
        if self.agents:
            check.asset(self.retro_prompt)
        check.asset(self.synthesis_prompt)

    def execute(self, ctx: StepContext) -> Done:
        project = Project(ctx.run.root, ctx.plugins, ctx.run.state.start.profiles)
        try:
            list(propose_rules(project, ctx.run))
            list(self._ask(ctx, project))
            own = [
                each
                for each in load_proposals(project, ctx.run.slug)
                if each.source_run == ctx.run.id
            ]
        except Exception as error:
            if isinstance(error, Park) and error.reason == "waiting":
                raise
            problem = f"the retrospective came to nothing: {one_line(str(error) or repr(error))}"
            ctx.warn(f"{problem}; to try again, run `gauntlet proposals draft {ctx.run.slug}`")
            return Done(problem)
        details = [proposal.summary for proposal in own]
        if pending := sum(proposal.status == "pending" for proposal in own):
            return Done(f"{pending} to decide with `gauntlet proposals review`", details)
        return Done("nothing to propose", details)

    def _ask(self, ctx: StepContext, project: Project) -> Iterator[Proposal]:
        record = history_sections(ctx.run)
        if not record or not self.proposer:
            return
        reflections = []
        for profile in self.agents:
            sections = (
                ctx.assets.read(self.retro_prompt).strip(),
                *record,
                fenced("Your role", profile),
            )
            text = ctx.agent(f"retro-{profile}", profile, "\n\n".join(sections), access="none")
            reflections.append(fenced(f"How {profile} looks back on it", text))
        instructions = ctx.assets.read(self.synthesis_prompt)
        drafts = ctx.agent(
            "proposals",
            self.proposer,
            synthesis_prompt(project, ctx.run, instructions, [*record, *reflections]),
            access="none",
            returns=Drafts,
            validate=partial(check_drafts, project),
            repairs=1,
        )
        yield from save_drafts(project, ctx.run, drafts, self.proposer)
