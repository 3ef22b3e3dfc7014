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
    digest,
    structure,
    unstructure,
    write_text,
)
from gauntlet.formatting import plural
from gauntlet.gates import ClauseEvidence, write_clauses
from gauntlet.test_results import NO_REPORT_REMEDY, Report, Result, run_tests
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
        tests, remarks = self._run_tests(ctx)
        doubt = None if planned else "the plan gives this phase no acceptance clauses"
        doubt = doubt or (None if tests else _NO_REPORT)
        mapped = self._map(ctx, required=doubt is None)
        problems = (
            list(mapped.problems(planned, Report(tests, ctx.git.path))) if doubt is None else []
        )
        bodies = ctx.git("log", "--no-show-signature", "--format=%b", f"{ctx.base_commit}..HEAD")
        deferrals = collect_deferrals(mapped.deferrals, bodies)
        later = ctx.run.state.loops[self.id].labels[(ctx.state.iteration or 0) + 1 :]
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
            return AcceptanceMap.load(ctx.git.path / path, path, phase)
        except GauntletError as error:
            if required:
                raise Fail(str(error), reason="precondition") from None
            return AcceptanceMap(phase=phase, clauses=[])

    def _run_tests(self, ctx: StepContext) -> tuple[list[Result], list[str]]:
        """Return the results, and hints on a failure. A passing run is cached by tree content."""
        command = self.command or ctx.config.values["test_command"]
        pattern = ctx.config.values.get("junit_report")
        identity = digest(json.dumps([ctx.git.content(ctx.git.revision()), command, pattern]))
        cache_file = ctx.run.folder / "test-results" / f"{identity[-16:]}.json"
        if cache_file.exists():
            return structure(json.loads(cache_file.read_bytes()), list[Result]), []
        with ctx.copy("acceptance") as copy:
            run = run_tests(ctx, command, inside=copy)
        tests, result = run.results, run.process
        if result.timed_out:
            problem = f"the tests were ended after {self.timeout_s:g} s; resume to try again"
            raise Halt("timeout", problem, details=result.tail)
        if run.unreadable:
            raise Halt("precondition", run.unreadable, details=result.tail)
        if tests and result.exit_code == 0:
            write_text(cache_file, json.dumps(unstructure(tests)))
        missing = [path for path in copy.left_out if "cache" not in path]
        if result.exit_code == 0 or not missing:
            return tests, []
        hint = f"The tests ran without these, which git ignores: {', '.join(missing[:20])}"
        return tests, [hint]


def _save_clauses(ctx: StepContext, verified: AcceptanceMap | None) -> None:
    """The plan's clauses, each with the tests that were seen to pass for it."""
    cited = {c.id: [test.id for test in c.evidence] for c in verified.clauses} if verified else {}
    clauses = [
        ClauseEvidence(id=each["id"], clause=each["clause"], tests=cited.get(each["id"], []))
        for each in ctx.item.get("acceptance") or []
    ]
    write_clauses(ctx.folder, clauses)
