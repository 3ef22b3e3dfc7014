"""What each old test has become, even if it was moved or renamed."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence, Set

from gauntlet_proof.suite import Test

_SIMILAR = 0.6
_MOST_COMPARED_TOKENS = 2000
# Ways to know a test again, the surest first.
_IDENTITIES: tuple[Callable[[Test], Hashable], ...] = (
    lambda test: (test.path, test.name, test.source.tokens),
    lambda test: (test.path, test.name),
    lambda test: test.source.tokens,
    lambda test: test.source.names[-1],
)


def find_successors(
    old: Sequence[Test], new: Sequence[Test], lost_words: Set[str]
) -> dict[Test, Test | None]:
    """`lost_words` are names that the code no longer has, and that a successor thus cannot use."""
    successors: dict[Test, Test | None] = dict.fromkeys(old)
    unclaimed = dict.fromkeys(new)
    for identity in _IDENTITIES:
        candidates = defaultdict(list)
        for test in reversed(unclaimed):
            candidates[identity(test)].append(test)
        for test in old:
            if successors[test] is None and (matches := candidates[identity(test)]):
                successors[test] = match = matches.pop()
                del unclaimed[match]
    for test in old:
        if successors[test] is None:
            similar = (each for each in unclaimed if _resembles(test, each, lost_words))
            successors[test] = next(similar, None)
    return successors


def _resembles(old: Test, new: Test, lost_words: Set[str]) -> bool:
    """Whether a test with another name has the same subject, and mostly the same code."""
    before, after = (test.source.tokens[:_MOST_COMPARED_TOKENS] for test in (old, new))
    names = set(filter(str.isidentifier, before)) - lost_words
    return names <= set(after) and difflib.SequenceMatcher(a=before, b=after).ratio() > _SIMILAR
