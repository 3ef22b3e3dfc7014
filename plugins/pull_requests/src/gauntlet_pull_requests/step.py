"""The `publish` step."""

from functools import partial

import attrs

from gauntlet import Done, Evidence, Fail, GauntletError, Park, Step, StepContext
from gauntlet.forges import Forge, ForgeUnavailable, PullRequest, open_forge, write_once
from gauntlet.formatting import plural
from gauntlet_pull_requests import opening
from gauntlet_pull_requests.answers import unposted_answers
from gauntlet_pull_requests.publication import Publication
from gauntlet_pull_requests.remote import Remote

OUTAGE = "outage"


@attrs.frozen(kw_only=True)
class Publish(Step):
    """`draft` makes the pull request a draft, or ready. Without it, a new one is ready.

    With `answer`, the comments that the run has dealt with are answered. Unless it is `required`,
    a failure is only noted, so that the run is not left halted.
    """

    draft: bool | None = None
    answer: bool = False
    required: bool = True

    def execute(self, ctx: StepContext) -> Done:
        if self.required and ctx.git.revision().dirty:
            raise Fail("the work is not committed; put a commit step first", reason="precondition")
        try:
            return self._publish(ctx, open_forge(ctx.config))
        except GauntletError as error:
            is_outage = isinstance(error, ForgeUnavailable)
            if not self.required:
                evidence = Evidence(OUTAGE if is_outage else "refusal", [str(error)])
                return Done(f"not finished: {error}", evidence=evidence)
            if is_outage:
                raise Park("provider_unavailable", str(error)) from None
            raise

    def _publish(self, ctx: StepContext, forge: Forge) -> Done:
        run, commit = ctx.run, ctx.git.head()
        pull = opening.find_pull_request(run, forge, commit)
        if pull and pull.state != "open":
            raise GauntletError(f"{pull.url} is {pull.state}; reopen it, or start a new run")
        ctx.once(f"push/{commit}", lambda: _push(ctx, forge, commit))
        if pull is None:
            pull = opening.open_pull_request(run, forge, commit, draft=bool(self.draft))
        earlier = Publication.of(run)
        answered = earlier.answered if earlier else []
        publication = Publication(
            number=pull.number, url=pull.url, pushed=commit, answered=answered
        )
        ctx.once(f"opened/{commit}", lambda: publication.save(run))
        note = f"{pull.url} is at {commit[:10]}"
        describe = partial(opening.update_description, run, forge, pull.number)
        if not ctx.once(f"described/{commit}", describe):
            note += "; a person has edited its description, so that is left as it is"
        if self.draft not in (None, pull.draft):
            ctx.once("draft", partial(self._set_draft, forge, pull))
        if self.answer and (answers := list(unposted_answers(run, forge.threads(pull.number)))):
            for answer in answers:
                ctx.once(f"answer/{answer.id}", partial(answer.post, forge, pull.number))
                publication.answered.append(answer.id)
                publication.save(run)
            note += f"; {plural(len(answers), 'answer')} posted"
        return Done(note)

    def _set_draft(self, forge: Forge, pull: PullRequest) -> None:
        write_once(
            lambda: forge.pull_request(pull.number).draft == self.draft,
            lambda: forge.set_draft(pull.number, draft=bool(self.draft)),
        )


def _push(ctx: StepContext, forge: Forge, commit: str) -> None:
    remote = Remote(ctx.run.root, ctx.config, forge)
    opening.require_pushable(ctx.run, remote, commit)
    remote.push(commit, ctx.run.state.start.branch)
