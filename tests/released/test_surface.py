"""Today's code offers all that each release did. 0.1.0.json was made from commit cbe9d69."""

import json
from pathlib import Path

import pytest

from released.surface import broken_promises, parameters, surface

RELEASES = sorted(Path(__file__).parent.glob("*.json"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.stem)
def test_nothing_that_was_released_is_lost_or_changed(release):
    assert list(broken_promises(json.loads(release.read_text()), surface())) == []


@pytest.mark.parametrize(
    ("today", "problem"),
    [
        (lambda a, b=1, *, c=2: None, None),
        (lambda a=0, b=1, c=2, d=3, **more: None, None),
        (lambda a, b=1: None, "f lost the parameter c"),
        (lambda a, new=0, b=1, *, c=2: None, "f moved the parameter b"),
        (lambda a, *, b=1, c=2: None, "f changed b from POSITIONAL_OR_KEYWORD to KEYWORD_ONLY"),
        (lambda a, b=5, *, c=2: None, "f changed the default of b from 1 to 5"),
        (lambda a, b=1, *, c=2, d: None, "f requires the new parameter d"),
    ],
)
def test_a_signature_may_only_accept_more(today, problem):
    released = {"f": {"parameters": parameters(lambda a, b=1, *, c=2: None)}}

    problems = list(broken_promises(released, {"f": {"parameters": parameters(today)}}))

    assert problems == ([problem] if problem else [])


def test_a_lost_name_a_lost_choice_and_a_new_required_flag_are_found():
    released = {"a": {}, "b": {"choices": ["x", "y"]}, "c": {"required": []}}
    today = {"b": {"choices": ["x", "z"]}, "c": {"required": ["--new"]}}

    assert [line.split()[0] for line in broken_promises(released, today)] == ["a", "b", "c"]
