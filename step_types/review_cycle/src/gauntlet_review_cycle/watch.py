"""A reviewer is to leave the tree as it found it. What happens if not is `reviewer_mutation`."""

from collections.abc import Callable
from typing import TypeVar

import attrs

from gauntlet import Revision, StepContext
from gauntlet_review_cycle import MutationPolicy
from gauntlet_review_cycle.ledger import Ledger
from gauntlet_review_cycle.replies import Finding

T = TypeVar("T")


@attrs.frozen
class _Mutation:
    before: Revision
    after: Revision
    stat: str


@attrs.frozen
class Watch:
    ctx: StepContext
    ledger: Ledger
    policy: MutationPolicy
    label: str

    def over(self, key: str, profile: str, call: Callable[[], T]) -> T:
        """Make the agent call `key`, and deal with any edit or commit that it made."""
        ctx = self.ctx
        # What a person edits while the call is parked is not the reviewer's doing.
        hand_edits = sum(map(len, ctx.run.state.documents.values()))
        before = ctx.once(f"{key}/before/{hand_edits}", ctx.git.revision, Revision)
        reply = call()
        mutation = ctx.once(f"{key}/after", lambda: self._since(before), _Mutation)
        if mutation.before != mutation.after:
            self._apply_policy(f"{key}/mutation", profile, mutation)
        return reply

    def _since(self, before: Revision) -> _Mutation:
        after = self.ctx.git.revision()
        stat = self.ctx.changes(before.commit, documents=True).stat if after != before else ""
        return _Mutation(before, after, stat)

    def _apply_policy(self, key: str, profile: str, mutation: _Mutation) -> None:
        ctx, number = self.ctx, self.ledger.rounds
        claim = f"{profile} changed files while reviewing in round {number}"
        finding = Finding(
            id=f"F-R{number}-MUTATION-1",
            severity="major",
            category="principle-violation",
            location="the worktree",
            claim=f"{claim}, and nobody has reviewed that change.",
            evidence=mutation.stat,
        )
        if self.policy == "revert":
            ref = ctx.once(f"{key}/revert", lambda: ctx.rewind(mutation.before))
            undone = f"{claim}; the change was undone, and is kept as {ref}."
            self.ledger.add(attrs.evolve(finding, claim=undone), "noted")
            return
        if self.policy == "halt":
            advice = f"Undo what you do not want in {ctx.run.state.start.worktree}; the rest stays."
            ctx.ask(key, claim, [*mutation.stat.splitlines(), advice])
        header = f"{self.label}.r{number}: Reviewer-applied changes — made in round {number}"
        message = f"{header}\n\n{claim}.\n\n{mutation.stat}"
        ctx.commit(key, message, author=profile, phase=self.label, base=mutation.before.commit)
        self.ledger.add(finding, "open" if self.policy == "commit" else "waived")
