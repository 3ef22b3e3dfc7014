"""A proof in words: for a gate, for the builder, and for `gauntlet prove`."""

from collections.abc import Iterator, Sequence

import attrs

from gauntlet.formatting import plural
from gauntlet.gates import Highlights
from gauntlet_proof.proof import ChangedFunction, ClauseVerdict, OldTest, Proof, Subject

FATES = {
    "removed": "was removed",
    "skipped": "is now skipped, or no longer runs",
    "emptied": "no longer asserts anything",
    "loosened": "fails on the new code as it was, and now accepts both the old code and the new",
    "changed": "fails on the new code as it was, and now expects something else",
    "retired": "was removed with the code that it tested",
}
_WITHOUT_CHANGE = {
    "fails": "New tests that fail without the change",
    "does_not_load": "New tests that do not build or load without the change",
    "passes": "New tests that pass without the change too",
    "not_checked": "New tests that were not run without the change",
}
_MOST_ITEMS = 20


@attrs.frozen
class Item:
    """One line, and any `code` that goes under it."""

    text: str
    code: Sequence[str] = ()


@attrs.frozen
class Section:
    title: str
    items: Sequence[Item]

    @property
    def shown(self) -> Iterator[Item]:
        """The first items. Code that several share is shown once."""
        code = []
        for item in self.items[:_MOST_ITEMS]:
            yield Item(item.text) if item.code in code else item
            code.append(item.code)
        if len(self.items) > _MOST_ITEMS:
            yield Item(f"and {len(self.items) - _MOST_ITEMS} more")


def plain_lines(sections: Sequence[Section]) -> Iterator[str]:
    for section in sections:
        yield f"{section.title}:"
        for item in section.shown:
            yield f"  {item.text}"
            yield from (f"      {line}" for line in item.code)


def headline(proof: Proof) -> str:
    if proof.could_not_run:
        return f"could not run: {proof.could_not_run}"
    noticed = [each for each in proof.functions if each.verdict == "noticed"]
    shown = [each for each in proof.clauses if not each.gaps and not each.unchecked]
    parts = ["no function changed"] if not proof.functions and not proof.failures else []
    if proof.clauses:
        parts.insert(0, f"{len(shown)} of {plural(len(proof.clauses), 'clause')} shown")
    if proof.functions:
        parts.append(
            f"tests notice {len(noticed)} of {plural(len(proof.functions), 'changed function')}"
        )
    return "; ".join([*parts, *_doubts_about_the_suite(proof)])


def doubts(proof: Proof) -> list[str]:
    """Return why a person should look at the work."""
    if proof.could_not_run:
        return ["the experiments could not run"]
    unshown = [each.id for each in proof.clauses if each.gaps or each.unchecked]
    return [*(f"{name} is not shown" for name in unshown), *_doubts_about_the_suite(proof)]


def _doubts_about_the_suite(proof: Proof) -> Iterator[str]:
    if proof.failures:
        yield "the suite fails in a clean tree"
    if proof.weakened:
        yield f"{plural(len(proof.weakened), 'old test')} weakened"
    if changed := len(proof.old_tests) - len(proof.weakened):
        yield f"{plural(changed, 'old test')} changed"
    if proof.settings:
        yield "the way that tests are run has changed"
    if proof.unchecked:
        yield "not everything was checked"


def gaps(proof: Proof) -> list[Section]:
    """Return what the builder can put right."""
    clauses = [Item(f"{each.id}: {gap}", each.tests) for each in proof.clauses for gap in each.gaps]
    return _filled(Section("Clauses that their tests do not show", clauses), *_alarms(proof))


def leads(proof: Proof) -> list[Section]:
    """Return what a reviewer should look into."""
    return _filled(*gaps(proof), *_suspicions(proof))


def sections(proof: Proof, *, new_tests: bool) -> list[Section]:
    """Return all that was found, the worst first. Only with `new_tests` is each of those listed."""
    if proof.could_not_run:
        return _filled(
            Section("The tests' output", [Item("It ended:", proof.output)] if proof.output else [])
        )
    unchecked = [
        f"{named(each)}: {each.detail}" for each in proof.functions if each.verdict == "not_checked"
    ]
    by_result = [
        Section(
            title, [Item(named(each)) for each in proof.new_tests if each.without_change == result]
        )
        for result, title in _WITHOUT_CHANGE.items()
        if new_tests
    ]
    return _filled(
        Section("Clauses", list(map(_clause, proof.clauses))),
        *_alarms(proof),
        *_suspicions(proof),
        Section("Flaky tests, which count for nothing", list(map(Item, proof.flaky))),
        *by_result,
        Section("Not checked", list(map(Item, [*proof.unchecked, *unchecked]))),
    )


def highlights(proof: Proof) -> Highlights:
    """Return what the pull request says, besides the clauses."""
    found = _filled(*_alarms(proof), *_suspicions(proof))
    skipped = [named(each) for each in proof.functions if each.verdict == "not_checked"]
    unchecked = {"Flaky tests": proof.flaky, "Not checked": [*proof.unchecked, *skipped]}
    edits = [*map(_old_test, proof.old_tests), *_settings(proof)]
    return Highlights(
        leads={section.title: [item.text for item in section.items] for section in found},
        unchecked={title: lines for title, lines in unchecked.items() if lines},
        diffs={item.text: list(item.code) for item in edits if item.code},
    )


def named(subject: Subject) -> str:
    return f"{subject.name} ({subject.place})" if subject.place else subject.name


def _alarms(proof: Proof) -> Iterator[Section]:
    failures = [Item(name, proof.output) for name in proof.failures]
    yield Section("Failures in a clean tree, which the base does not have", failures)
    yield Section("Old tests that were weakened", list(map(_old_test, proof.weakened)))


def _suspicions(proof: Proof) -> Iterator[Section]:
    unnoticed = list(map(_function, proof.unnoticed))
    yield Section("Functions that can be emptied with no test failing", unnoticed)
    changed = [_old_test(each) for each in proof.old_tests if not each.weakened]
    yield Section("Old tests that changed, perhaps rightly", changed)
    yield Section("Changes to how tests are run", _settings(proof))


def _settings(proof: Proof) -> list[Item]:
    return [Item(each.path, each.diff) for each in proof.settings]


def _clause(clause: ClauseVerdict) -> Item:
    parts = {"Shown": clause.shown, "NOT shown": clause.gaps, "Not checked": clause.unchecked}
    said = (f"{title}: {'; '.join(lines)}." for title, lines in parts.items() if lines)
    return Item(" ".join([f"{clause.id}.", *said]))


def _function(function: ChangedFunction) -> Item:
    return Item(named(function) + (", which is new" if function.new else ""))


def _old_test(test: OldTest) -> Item:
    return Item(f"{named(test)} {FATES[test.fate]}", test.diff)


def _filled(*candidates: Section) -> list[Section]:
    return [section for section in candidates if section.items]
