"""Merging findings that several reviewers have reported."""

import re
from collections import defaultdict
from collections.abc import Sequence

import attrs

from gauntlet import Finding
from gauntlet.findings import LedgerEntry, Location, severity_rank

_NEAR_LINES = 5
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by for from has in is it its of on or so that the this to with",
    )
)


@attrs.frozen
class ReportedFinding:
    """A finding, and who raised it."""

    finding: Finding
    sources: list[str]


def words(claim: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", claim.casefold())) - _STOP_WORDS


def similarity(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 0


def merge_duplicates(raised: Sequence[ReportedFinding], threshold: float) -> list[ReportedFinding]:
    """Return one finding for each group of duplicates: the most severe, or else the first.

    A finding joins a group only if it is similar to every member, so that a chain of similar
    findings cannot hide a different defect. Findings of one reviewer are never merged.
    """
    places = [Location.parse(item.finding.location) for item in raised]
    claims = [words(item.finding.claim) for item in raised]

    def similar(one: int, other: int) -> bool:
        return (
            raised[one].sources != raised[other].sources
            and places[one].overlaps(places[other])
            and similarity(claims[one], claims[other]) >= threshold
        )

    groups: list[list[int]] = []
    candidates: defaultdict[tuple[str, str], list[list[int]]] = defaultdict(list)
    for index, item in enumerate(raised):
        nearby = candidates[places[index].path, item.finding.category]
        group = next((g for g in nearby if all(similar(index, other) for other in g)), None)
        if group is None:
            groups.append(group := [])
            nearby.append(group)
        group.append(index)
    return [_merge_group([raised[index] for index in group]) for group in groups]


def as_on_record(finding: Finding, earlier: Sequence[LedgerEntry], threshold: float) -> Finding:
    """Return `finding` in the words of an `earlier` one that it repeats, so that the two merge."""
    place, claim = Location.parse(finding.location), words(finding.claim)
    if place.lines:
        place = Location(place.path, [place.lines[0] - _NEAR_LINES, place.lines[1] + _NEAR_LINES])
    for entry in earlier:
        known = entry.finding
        if place.overlaps(entry.place) and similarity(claim, words(known.claim)) >= threshold:
            # A higher severity would make it a new finding, which must not undo a dismissal.
            severity = known.severity if entry.status == "waived" else finding.severity
            return attrs.evolve(
                finding, location=known.location, claim=known.claim, severity=severity
            )
    return finding


def _merge_group(group: Sequence[ReportedFinding]) -> ReportedFinding:
    findings = sorted(
        (item.finding for item in group), key=lambda each: severity_rank(each.severity)
    )
    reproduction = next(filter(None, (finding.reproduction for finding in findings)), None)
    sources = [source for item in group for source in item.sources]
    return ReportedFinding(attrs.evolve(findings[0], reproduction=reproduction), sources)
