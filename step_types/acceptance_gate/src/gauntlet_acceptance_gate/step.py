"""Running the tests on the phase's own commit, and checking each clause against their report."""

import json
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import ClassVar

import attrs

from gauntlet import (
    Done,
    Evidence,
    Fail,
    GauntletError,
    Halt,
    Step,
    StepCheck,
    StepContext,
    unstructure,
)
from gauntlet.formatting import plural
from gauntlet.gates import ClauseEvidence, write_clauses
from gauntlet.test_results import NO_REPORT_REMEDY, Report, Result, ResultStore, StoredRun
from gauntlet_acceptance_gate.clauses import (
    MAP_FILE,
    AcceptanceMap,
    collect_deferrals,
    invalid_deferrals,
)
from gauntlet_acceptance_gate.guidance import DEFERRALS, stored_deferrals

_NO_REPORT = f"the tests left no report; {NO_REPORT_REMEDY}"


@attrs.frozen(kw_only=True)
class AcceptanceGate(Step):
    """`command` runs the tests, in place of the config's `test_command`."""

    ignored_keys: ClassVar[Mapping[str, str]] = {"collector": "any runner's report is read"}

    command: str | None = None
    map: str = f"artifacts/{MAP_FILE}"

    def check(self, check: StepCheck) -> None:
        if check.loop != "plan.phases":
            raise check.error("type", "it checks a phase, so put it under `foreach: plan.phases`")
        if not self.command and "test_command" not in check.config.values:
            raise check.error("command", "is missing; give the command that runs the tests")
        if PurePosixPath(self.map).is_absolute() or ".." in PurePosixPath(self.map).parts:
            raise check.error("map", f"{self.map!r} must be a relative path with no '..'")
        check.provides(MAP_FILE)

    def execute(self, ctx: StepContext) -> Done:
        if ctx.git.revision().dirty:
            raise Fail("the work is not committed; put a commit step first", reason="precondition")
        planned = [clause["id"] for clause in ctx.item.get("acceptance") or []]
        stored = self._run_tests(ctx)
        tests, remarks = stored.run.results, stored.remarks
        doubt = None if planned else "the plan gives this phase no acceptance clauses"
        doubt = doubt or (None if tests else _NO_REPORT)
        mapped = self._map(ctx, required=doubt is None)
        flaky = self._flaky(ctx, mapped, tests)
        tests = [attrs.evolve(t, outcome="passed") if t.id in flaky else t for t in tests]
        problems = (
            list(mapped.problems(planned, Report(tests, ctx.git.path))) if doubt is None else []
        )
        bodies = ctx.git("log", "--no-show-signature", "--format=%b", f"{ctx.base_commit}..HEAD")
        deferrals = collect_deferrals(mapped.deferrals, bodies)
        later = ctx.run.state.loops[self.id].labels[(ctx.state.iteration or 0) + 1 :]
        if parent := ctx.run.state.start.parent:
            # Any other phase may have begun already.
            later = parent.successors
        if problems := [*problems, *invalid_deferrals(deferrals, later)]:
            raise Fail(
                f"{self._map_path(ctx)} does not hold",
                reason="precondition",
                details=problems + remarks,
            )
        by_phase = stored_deferrals(ctx) | {mapped.phase.upper(): deferrals}
        ctx.artifacts.write(MAP_FILE, json.dumps(unstructure(mapped), indent=2))
        ctx.artifacts.write(DEFERRALS, json.dumps(by_phase, indent=2))
        details = [f"Deferred to {target}: {text}" for text, target in deferrals.items()]
        doubts = [
            line for line, to in zip(details, deferrals.values(), strict=True) if to not in later
        ]
        flakes = [f"{name} is flaky: it failed, and then passed" for name in sorted(flaky)]
        details, doubts = details + flakes, doubts + flakes
        _save_clauses(ctx, None if doubt else mapped)
        if doubt:
            return Done(f"not verified: {doubt}", details, Evidence("acceptance", ["not verified"]))
        cited = [f"{c.id}: {', '.join(each.id for each in c.evidence)}" for c in mapped.clauses]
        clauses = plural(len(planned), "clause")
        note = f"{clauses} met by tests that passed on {ctx.git.head()[:10]}"
        return Done(note, [*cited, *details], Evidence("acceptance", doubts))

    def _map_path(self, ctx: StepContext) -> str:
        return ctx.artifacts.repo_path(self.map)

    def _map(self, ctx: StepContext, *, required: bool) -> AcceptanceMap:
        path, phase = self._map_path(ctx), ctx.state.label or ""
        try:
            return AcceptanceMap.load(ctx.git.path, path, phase)
        except GauntletError as error:
            if required:
                raise Fail(str(error), reason="precondition") from None
            return AcceptanceMap(phase=phase, clauses=[])

    def _run_tests(self, ctx: StepContext, take: int = 1) -> StoredRun:
        """A stored failure is not trusted, as the user may have mended its cause."""
        command = self.command or ctx.config.values["test_command"]
        store, tree = ResultStore(ctx), ctx.git.content(ctx.git.revision())
        stored = store.find(tree, command, take)
        if stored is None or stored.run.process.exit_code != 0:
            stored = store.run(tree, command, take)
        process = stored.run.process
        if process.timed_out:
            problem = f"the tests were ended after {self.timeout_s:g} s; resume to try again"
            raise Halt("timeout", problem, details=process.tail)
        if stored.run.unreadable:
            raise Halt("precondition", stored.run.unreadable, details=process.tail)
        return stored

    def _flaky(self, ctx: StepContext, mapped: AcceptanceMap, tests: list[Result]) -> set[str]:
        """Return the ids of the cited tests that have failed, and that pass on a second try."""
        report = Report(tests, ctx.git.path)
        citations = (cited.id for clause in mapped.clauses for cited in clause.evidence)
        cited = (test for citation in citations for test in report.find(citation))
        failed = {test.id for test in cited if test.outcome == "failed"}
        if not failed:
            return set()
        again = self._run_tests(ctx, take=2).run
        passed = {test.id for test in again.results if test.outcome == "passed"}
        return (failed & passed) - {test.id for test in again.failures}


def _save_clauses(ctx: StepContext, verified: AcceptanceMap | None) -> None:
    """The plan's clauses, each with the tests that were seen to pass for it."""
    cited = {c.id: [test.id for test in c.evidence] for c in verified.clauses} if verified else {}
    clauses = [
        ClauseEvidence(id=each["id"], clause=each["clause"], tests=cited.get(each["id"], []))
        for each in ctx.item.get("acceptance") or []
    ]
    write_clauses(ctx.folder, clauses)
