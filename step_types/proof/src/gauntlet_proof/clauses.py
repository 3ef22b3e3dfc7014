"""Whether the tests that a clause cites show it."""

from collections.abc import Sequence

import attrs

from gauntlet.gates import ClauseEvidence
from gauntlet.test_results import Result
from gauntlet_proof.change import Change
from gauntlet_proof.functions import OUT_OF_TIME, Emptying
from gauntlet_proof.lab import Lab, OutOfTime, key
from gauntlet_proof.new_tests import WithoutTheChange
from gauntlet_proof.proof import ClauseVerdict
from gauntlet_proof.suite import Suite

_MOST_NAMED = 5


@attrs.frozen
class Claim:
    """A clause with its citations. If it is `kept`, it says that some behaviour stays the same."""

    evidence: ClauseEvidence
    kept: bool

    def tests(self, head: Suite) -> list[Result]:
        return [test for citation in self.evidence.tests for test in head.report.find(citation)]


@attrs.frozen
class Clauses:
    change: Change
    lab: Lab
    head: Suite
    without_change: WithoutTheChange
    emptying: Emptying

    def report(self, claims: Sequence[Claim]) -> list[ClauseVerdict]:
        adds_behaviour = not all(claim.kept for claim in claims)
        return [self._verdict(claim, adds_behaviour=adds_behaviour) for claim in claims]

    def _verdict(self, claim: Claim, *, adds_behaviour: bool) -> ClauseVerdict:
        evidence, cited = claim.evidence, claim.tests(self.head)
        verdict = ClauseVerdict(id=evidence.id, clause=evidence.clause, tests=evidence.tests)
        if not (tests := self.lab.steady(cited)):
            is_flaky = self.lab.flaky.intersection(map(key, cited))
            verdict.unchecked.append("its tests are flaky" if is_flaky else "no test passed for it")
            return verdict
        try:
            self._without_the_change(verdict, tests, kept=claim.kept)
            # Beside new behaviour, what is kept may have nothing to do with the changed code.
            stands_apart = claim.kept and adds_behaviour and self.without_change.are_old(tests)
            if not stands_apart:
                self._with_functions_emptied(verdict, tests)
        except OutOfTime:
            verdict.unchecked.append(OUT_OF_TIME)
        return verdict

    def _without_the_change(
        self, verdict: ClauseVerdict, tests: Sequence[Result], *, kept: bool
    ) -> None:
        match self.without_change.verdict(tests), kept:
            case "passes", True:
                verdict.shown.append("its tests pass both before and after the change")
            case "passes", False:
                verdict.gaps.append("its tests pass without the change")
            case "fails", True:
                verdict.gaps.append(
                    "it says that behaviour is kept, but its tests fail on the base"
                )
            case "fails", False:
                verdict.shown.append("its tests fail without the change")
            case "does_not_load", True:
                verdict.gaps.append(
                    "it says that behaviour is kept, but its tests need the new code"
                )
            case "does_not_load", False:
                verdict.shown.append("its tests do not build or load without the change")
            case "flaky", _:
                verdict.unchecked.append("its tests are flaky")
            case _:
                verdict.unchecked.append("its tests could not be run without the change")

    def _with_functions_emptied(self, verdict: ClauseVerdict, tests: Sequence[Result]) -> None:
        if not self.change.targets:
            return
        sources = self.head.sources_of(tests)
        # Such a test fails too if an emptied function makes its caller crash.
        idle = {name for name, test in sources.items() if self.head.checks_nothing(test)}
        if not (tests := [test for test in tests if key(test) not in idle]):
            verdict.gaps.append("its tests assert nothing")
            return
        cited, tried = set(map(key, tests)), []
        naming = {
            each: cited & set(map(key, self.emptying.naming(each))) for each in self.change.targets
        }
        for target in sorted(self.change.targets, key=lambda each: not naming[each]):
            trial = self.emptying.trial(target, tests, confirm=True)
            if trial.noticed_by and self.lab.passes_again(trial.noticed_by):
                verdict.shown.append(f"they fail with {target.function.name} emptied")
                return
            if trial.ran:
                tried.append(target.function.name)
            elif naming[target]:
                # The function that they are about cannot be emptied, so the others say nothing.
                tried = []
                break
        if not tried:
            verdict.shown.append("no function could be emptied to see whether they notice")
        else:
            names = ", ".join(tried[:_MOST_NAMED]) + (", and so on" if tried[_MOST_NAMED:] else "")
            verdict.gaps.append(f"its tests still pass with any changed function emptied ({names})")
