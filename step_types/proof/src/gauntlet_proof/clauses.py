"""Whether the tests that a clause cites show it."""

from collections.abc import Iterable, Sequence

import attrs

from gauntlet.gates import ClauseEvidence
from gauntlet.test_results import Result
from gauntlet_proof.change import Change, Target
from gauntlet_proof.functions import OUT_OF_TIME, Emptying
from gauntlet_proof.lab import Lab, OutOfTime, key
from gauntlet_proof.new_tests import WithoutTheChange
from gauntlet_proof.proof import ClauseVerdict
from gauntlet_proof.suite import Suite, Test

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
        if not self.change.targets and not self.change.placeholders:
            return
        sources = self.head.sources_of(tests)
        # Such a test fails too if an emptied function makes its caller crash.
        idle = {name for name, test in sources.items() if self.head.checks_nothing(test)}
        if not (tests := [test for test in tests if key(test) not in idle]):
            verdict.gaps.append("its tests assert nothing")
            return
        unnoticed = []
        for target, is_named in self._likeliest_first(tests):
            trial = self.emptying.trial(target, tests, confirm=True)
            if trial.noticed_by and self.lab.passes_again(trial.noticed_by):
                verdict.shown.append(f"they fail with {target.function.name} emptied")
                return
            if trial.ran:
                unnoticed.append(target.function.name)
            elif is_named:
                # The function that they are about cannot be emptied, so the others say nothing.
                unnoticed = []
                break
        if empty := self._placeholders_in(sources[key(t)] for t in tests if key(t) in sources):
            verdict.gaps.append(f"its tests are about code that does nothing ({_listed(empty)})")
        elif unnoticed:
            names = _listed(unnoticed)
            verdict.gaps.append(f"its tests still pass with any changed function emptied ({names})")
        else:
            verdict.shown.append("no function could be emptied to see whether they notice")

    def _likeliest_first(self, tests: Sequence[Result]) -> list[tuple[Target, bool]]:
        """Return each changed function, and whether one of the tests has its name."""
        cited = set(map(key, tests))
        named = [
            (target, not cited.isdisjoint(map(key, self.emptying.naming(target))))
            for target in self.change.targets
        ]
        return sorted(named, key=lambda pair: not pair[1])

    def _placeholders_in(self, tests: Iterable[Test]) -> list[str]:
        words = {token.strip('"') for test in tests for token in test.source.tokens}
        names = (function.name for function in self.change.placeholders)
        return [name for name in names if name.rpartition(".")[2] in words]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", and so on" if names[_MOST_NAMED:] else "")
