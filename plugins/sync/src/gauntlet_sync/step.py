"""The `merge_base` and `merge_branch` steps."""

import json
import re
from functools import partial
from typing import ClassVar

import attrs

from gauntlet import (
    Artifacts,
    Done,
    Park,
    Revision,
    Step,
    StepCheck,
    StepContext,
    Variable,
    fenced,
    stays_inside,
)
from gauntlet.formatting import plural

_OUTCOME = "sync.json"
_PROMPT = "prompts/sync.md"
_PHASE = "SYNC"
_MARKER = re.compile(rb"^(<{7}|>{7}|\|{7}) ", re.MULTILINE)


def _outcome(key: str, artifacts: Artifacts) -> bool:
    return bool(json.loads(artifacts.read(_OUTCOME))[key])


HAS_CODE = Variable(source=_OUTCOME, read=partial(_outcome, "has_code"))
FIXED = Variable(source=_OUTCOME, read=partial(_outcome, "needs_review"))


@attrs.frozen(kw_only=True)
class MergeBase(Step):
    """Merges `commit` of the base branch. With no `builder`, conflicts are left to a person."""

    takes_response: ClassVar[bool] = True
    takes_rejection: ClassVar[bool] = True

    commit: str
    builder: str | None = None

    def check(self, check: StepCheck) -> None:
        if self.builder:
            check.agent(self.builder, "write")
        check.asset(_PROMPT)
        check.provides(_OUTCOME)

    def execute(self, ctx: StepContext) -> Done:
        name = self._name(ctx)
        if ctx.once("is-merged", lambda: self._is_merged(ctx)):
            conflicts, fixed = [], _outcome("needs_review", ctx.artifacts)
            self._fix(ctx)
        else:
            conflicts = self._merge(ctx, name)
            # A conflict needs review even if nothing was edited, as with a binary file.
            fixed = bool(conflicts)
        has_code = bool(ctx.changes(self.commit))
        fixed = (fixed and has_code) or self._has_mended(ctx)
        outcome = {"has_code": has_code, "needs_review": fixed}
        ctx.artifacts.write(_OUTCOME, json.dumps(outcome))
        resolved = [f"Resolved a conflict in {path}" for path in conflicts]
        remark = f"; conflicts in {plural(len(conflicts), 'file')} resolved" if conflicts else ""
        return Done(f"{name} is merged, as of {self.commit[:10]}{remark}", resolved)

    def _name(self, ctx: StepContext) -> str:
        return ctx.run.state.start.base_branch

    def _since(self) -> str | None:
        """For anything but the base: the commit at which what is merged began."""
        return None

    def _is_merged(self, ctx: StepContext) -> bool:
        return self.commit == ctx.run.state.bases[-1]

    def _has_mended(self, ctx: StepContext) -> bool:
        """Whether the step has changed anything beyond what git merged by itself."""
        own = [each for each in ctx.run.state.commits if each.step == ctx.state.key]
        return bool(ctx.changes(next(each.base for each in own if each.merged)))

    def _merge(self, ctx: StepContext, branch: str) -> list[str]:
        tip = self._commit_pending_work(ctx)
        conflicts = ctx.start_merge("merge", self.commit, since=self._since())
        if conflicts and self.builder:
            listing = fenced("The files with conflicts", "\n".join(conflicts))
            self._ask_builder(ctx, self.builder, listing, conflicts=conflicts)
        elif conflicts:
            place = f"resolve them in {ctx.run.worktree}, and respond"
            ctx.ask(
                "by-hand", f"the merge has conflicts and there is no builder; {place}", conflicts
            )
        if unresolved := _files_with_markers(ctx, conflicts):
            problem = f"conflict markers remain in {ctx.run.worktree}; resolve them and resume"
            raise Park("artifact_invalid", problem, details=unresolved)
        # Whatever was committed meanwhile belongs in the merge commit.
        ctx.once("gathered", lambda: ctx.git("reset", "--quiet", "--soft", tip))
        message = f"{_PHASE}: Merge {branch} into {ctx.run.state.start.branch}"
        if conflicts:
            message += "\n\nConflicts:\n" + "\n".join(f"- {name}" for name in conflicts)
        author = self.builder if conflicts else None
        ctx.commit(
            "commit",
            message,
            author=author,
            phase=_PHASE,
            base=tip,
            merged=self.commit,
            is_base=not self._since(),
        )
        return conflicts

    def _commit_pending_work(self, ctx: StepContext) -> str:
        """An earlier attempt's half-done merge is set aside first. Returns the branch's tip."""
        start = ctx.state.attempts[0].start
        ctx.once("afresh", lambda: ctx.rewind(start) if ctx.git.revision() != start else None)
        if not start.dirty:
            return start.commit
        message = f"{_PHASE} wip: Keep the work so far"
        return ctx.commit("loose", message, author=self.builder, phase=_PHASE, base=start.commit)

    def _fix(self, ctx: StepContext) -> None:
        """Have the builder act on the failure or rejection that sent the step back."""
        if not ctx.feedback or not self.builder:
            return
        before = ctx.once("before", ctx.git.head)
        self._ask_builder(
            ctx, self.builder, "Git found no conflict that is still open.", conflicts=[]
        )
        message = f"{_PHASE}: Mend the work after the merge"
        ctx.commit("commit", message, author=self.builder, phase=_PHASE, base=before)

    def _ask_builder(
        self, ctx: StepContext, builder: str, situation: str, *, conflicts: list[str]
    ) -> None:
        def resolved(_: str) -> None:
            if unresolved := _files_with_markers(ctx, conflicts):
                raise ValueError(f"conflict markers remain in {', '.join(unresolved)}")

        old = self._since() or next(
            base for base in reversed(ctx.run.state.bases) if base != self.commit
        )
        log = ctx.git(
            "log", "-50", "--no-show-signature", "--format=%h %s", f"{old}..{self.commit}"
        )
        sections = [
            ctx.assets.read(_PROMPT).strip(),
            situation,
            fenced(
                f"The latest commits that were merged. `git diff {old} {self.commit}` shows all",
                log,
            ),
            fenced("The run's documents", "\n".join(ctx.run.document_paths)),
            *ctx.guidance(),
        ]
        ctx.agent("resolve", builder, "\n\n".join(sections), access="write", validate=resolved)


@attrs.frozen(kw_only=True)
class MergeBranch(MergeBase):
    """Merges `commit`, which people have pushed to the run's branch `since` the run last saw it."""

    since: str

    def execute(self, ctx: StepContext) -> Done:
        git, start = ctx.git, ctx.state.attempts[0].start
        if start.dirty or not git.contains(self.commit, start.commit):
            return super().execute(ctx)
        git.restore(Revision(self.commit))
        ctx.artifacts.write(_OUTCOME, json.dumps({"has_code": False, "needs_review": False}))
        return Done(f"{self._name(ctx)} is taken as it is, at {self.commit[:10]}")

    def _name(self, ctx: StepContext) -> str:  # noqa: ARG002
        return "the published branch"

    def _since(self) -> str:
        return self.since

    def _is_merged(self, ctx: StepContext) -> bool:
        return ctx.git.contains("HEAD", self.commit)

    def _has_mended(self, ctx: StepContext) -> bool:
        return ctx.feedback is not None


def _files_with_markers(ctx: StepContext, names: list[str]) -> list[str]:
    tree = ctx.git.path
    files = {name: tree / name for name in names if stays_inside(tree / name, tree)}
    return [n for n, file in files.items() if file.is_file() and _MARKER.search(file.read_bytes())]
