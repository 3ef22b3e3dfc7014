"""All the experiments on one change, the most telling first."""

from collections.abc import Sequence

from gauntlet import StepContext
from gauntlet.sources import Sources
from gauntlet.test_results import NO_REPORT_REMEDY, has_no_tests, likely_cause
from gauntlet_proof.change import Change
from gauntlet_proof.clauses import Claim, Clauses
from gauntlet_proof.functions import OUT_OF_TIME, Emptying
from gauntlet_proof.lab import Lab, Observation, OutOfTime, key
from gauntlet_proof.new_tests import WithoutTheChange
from gauntlet_proof.old_tests import OldTests
from gauntlet_proof.proof import Proof
from gauntlet_proof.suite import Suite

_SHOWN_OUTPUT_LINES = 20


def investigate(ctx: StepContext, change: Change, lab: Lab, claims: Sequence[Claim]) -> Proof:
    on_base = lab.suite(change.base.tree, "the whole suite on the base")
    output = [*lab.head.stored.run.process.tail[-_SHOWN_OUTPUT_LINES:], *lab.head.stored.remarks]
    failures = _new_failures(lab, on_base)
    if not lab.head.passed and not _lacks_tests(ctx, change, lab):
        if failures and on_base.passed:
            return Proof(
                failures=failures, output=output, unchecked=["anything else, as no test passed"]
            )
        return Proof(could_not_run=_obstacle(ctx, lab), output=output)
    base = Suite(change.base, on_base, ctx.git.path)
    head = Suite(change.head, lab.head, ctx.git.path)
    while True:
        flaky = len(lab.flaky)
        proof = _experiment(change, lab, base, head, claims)
        # Otherwise a verdict may rest on a test that was only later found to be flaky.
        if len(lab.flaky) == flaky:
            break
    if failures and lab.head.results:
        proof.failures, proof.output = failures, output
    proof.flaky = sorted(lab.flaky)
    return proof


def _experiment(
    change: Change, lab: Lab, base: Suite, head: Suite, claims: Sequence[Claim]
) -> Proof:
    proof = Proof(settings=change.settings(lab.command) if base.seen.results else [])
    cited = [test for claim in claims for test in claim.tests(head)]
    without_change = WithoutTheChange(change, lab, base, head, cited)
    emptying = Emptying(change, lab, head, [*without_change.tests, *cited])
    resettled = [settings.path for settings in proof.settings]
    try:
        for loss in OldTests(change, lab, base, head, without_change, resettled).losses():
            proof.old_tests.append(loss)
    except OutOfTime:
        proof.unchecked.append(f"some of the old tests, as {OUT_OF_TIME}")
    if not base.seen.passed and base.tests_in(change.paths):
        proof.unchecked.append("the old tests, as none of them passed on the base")
    proof.clauses = Clauses(change, lab, head, without_change, emptying).report(claims)
    proof.new_tests = list(without_change.report())
    proof.functions = emptying.report()
    for path in filter(change.head.is_too_large, change.code_paths):
        proof.unchecked.append(f"{path}, as it is larger than {Sources.max_bytes >> 20} MiB")
    return proof


def _new_failures(lab: Lab, on_base: Observation) -> list[str]:
    head = lab.head
    failed = head.having("failed", head.results)
    if new := [test for test in failed if on_base.outcome(test) != "failed"]:
        return list(dict.fromkeys(map(key, lab.lasting_failures(new))))
    if head.exit_code and on_base.exit_code == 0:
        return [f"the test command, which exits {head.exit_code}"]
    return []


def _lacks_tests(ctx: StepContext, change: Change, lab: Lab) -> bool:
    run, sources = lab.head.stored.run, change.head
    if lab.head.exit_code != 0:
        return has_no_tests(run, ctx.git.path)
    skipped_all = bool(run.results)
    known = any(map(sources.language, sources.files))
    return skipped_all or (known and not any(map(sources.is_for_tests, sources.files)))


def _obstacle(ctx: StepContext, lab: Lab) -> str:
    run = lab.head.stored.run
    if run.process.timed_out:
        return "the tests were ended at their time limit"
    if run.unreadable:
        return run.unreadable
    if run.process.exit_code == 0:
        return f"the tests left no report; {NO_REPORT_REMEDY}"
    if cause := likely_cause(run.process.tail, ctx.git.path, ctx.run.root):
        return f"no test passed, as {cause.problem}; {cause.remedy}"
    return "no test passed; check test_command and worktree.setup in .gauntlet/config.yaml"
