"""The `reviewer_mutation` policy: what happens when a reviewer changes files."""

from collections.abc import Callable
from typing import TypeVar

import attrs

from gauntlet import Finding, Revision, StepContext
from gauntlet.findings import Ledger
from gauntlet_review_cycle import MutationPolicy

T = TypeVar("T")

MUTATION_SOURCE = "the watch on reviewers"


@attrs.frozen
class _Before:
    revision: Revision
    hand_edits: int


@attrs.frozen
class _Mutation:
    """`shared` means that a person also edited a document while the call was parked."""

    happened: bool
    before: Revision
    stat: str
    shared: bool


@attrs.frozen
class MutationGuard:
    ctx: StepContext
    ledger: Ledger
    policy: MutationPolicy
    label: str

    def run(self, key: str, profile: str, call: Callable[[], T]) -> T:
        """Make the agent call `key`, and apply the policy to any edit or commit that it made."""
        ctx = self.ctx
        before = ctx.once(
            f"{key}/before", lambda: _Before(ctx.git.revision(), self._hand_edits()), _Before
        )
        reply = call()
        mutation = ctx.once(f"{key}/after", lambda: self._since(before), _Mutation)
        if mutation.happened:
            self._apply_policy(f"{key}/mutation", profile, mutation)
        return reply

    def _hand_edits(self) -> int:
        histories = self.ctx.run.state.documents.values()
        return sum(synced.source == "hand_edit" for history in histories for synced in history)

    def _since(self, before: _Before) -> _Mutation:
        moved = self.ctx.git.revision() != before.revision
        shared = self._hand_edits() != before.hand_edits
        stat = self.ctx.changes(before.revision.commit, documents=not shared).stat if moved else ""
        return _Mutation(bool(stat) if shared else moved, before.revision, stat, shared)

    def _apply_policy(self, key: str, profile: str, mutation: _Mutation) -> None:
        ctx, number = self.ctx, self.ledger.rounds
        claim = f"a reviewer changed files while reviewing in round {number}"
        finding = Finding(
            id=f"F-R{number}-MUTATION-1",
            severity="major",
            category="principle-violation",
            location="the worktree",
            claim=f"{claim}, and nobody has reviewed that change.",
            evidence=mutation.stat,
        )
        # A revert would also undo the person's edit.
        policy = "halt" if mutation.shared and self.policy == "revert" else self.policy
        if policy == "revert":
            ref = ctx.once(f"{key}/revert", lambda: ctx.rewind(mutation.before))
            undone = f"{claim}; the change was undone, and is kept as {ref}."
            self.ledger.add(attrs.evolve(finding, claim=undone), [MUTATION_SOURCE], "noted")
            return
        if policy == "halt":
            place = ctx.run.relative(ctx.run.worktree)
            advice = f"Undo what you do not want in {place}; the rest stays."
            ctx.ask(key, claim, [*mutation.stat.splitlines(), advice])
        header = f"{self.label}.r{number}: Reviewer-applied changes — made in round {number}"
        message = f"{header}\n\n{claim}.\n\n{mutation.stat}"
        ctx.commit(key, message, author=profile, phase=self.label, base=mutation.before.commit)
        self.ledger.add(finding, [MUTATION_SOURCE], "open" if policy == "commit" else "waived")
