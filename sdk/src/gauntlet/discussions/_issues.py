"""An issue as a task for agents: what its reader saw, from the people who may set tasks."""

import re
from functools import cache
from itertools import count

import attrs
from markdown_it import MarkdownIt

from gauntlet import GauntletError, digest, printable
from gauntlet.discussions._references import Reference
from gauntlet.forges import Comment, Forge, Issue

_MAX_CHARACTERS = 100_000
_OPENING, _CLOSING = "<!--", "-->"
_SHOWN_TOKENS = ("text", "code_inline", "code_block", "fence")
# Unicode's tag characters spell out text that no browser shows.
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")


def read_issue(forge: Forge, reference: Reference) -> tuple[Issue, list[Comment]]:
    """Return an issue with only the comments of people with write access, and then the others.

    The issue has no hidden HTML comments. Raises `GauntletError` for a pull request, and if the
    issue has over 100,000 characters.
    """
    issue = None if reference.kind == "pull request" else forge.issue(reference.number)
    # Where the two share their numbers, a forge gives a pull request as an issue.
    found = issue and Reference.parse(issue.url)
    if issue is None or (found and found.kind == "pull request"):
        raise GauntletError(f"{reference.number} is a pull request; give an issue's number or URL")
    can_write = cache(forge.can_write)
    trusted = [each for each in issue.comments if can_write(each.author)]
    size = len(issue.body) + sum(len(each.body) for each in trusted)
    if size > _MAX_CHARACTERS:
        raise GauntletError(
            f"{issue.url} has {size:,} characters with its discussion, and the limit is "
            f"{_MAX_CHARACTERS:,}; write what matters in your own words instead"
        )
    shown = [attrs.evolve(each, body=_as_shown(each.body)) for each in trusted]
    return (
        attrs.evolve(
            issue,
            title=_TAG_CHARACTERS.sub("", issue.title),
            body=_as_shown(issue.body),
            comments=[each for each in shown if each.body],
        ),
        [each for each in issue.comments if not can_write(each.author)],
    )


def _as_shown(markdown: str) -> str:
    """Drop the HTML comments that a page hides. One in code is shown, and so it stays."""
    visible = _visible_openings(markdown)
    kept, position = [], 0
    for index, opening in enumerate(re.finditer(_OPENING, markdown)):
        if opening.start() >= position and index not in visible:
            kept.append(markdown[position : opening.start()])
            end = markdown.find(_CLOSING, opening.end())
            position = len(markdown) if end < 0 else end + len(_CLOSING)
    text = "".join([*kept, markdown[position:]])
    return printable(_TAG_CHARACTERS.sub("", text)).strip("\n").rstrip()


def _visible_openings(markdown: str) -> set[int]:
    """Number each `<!--`, and see which of the numbers the parser takes for text or code."""
    numbers = count()
    # A label that the text cannot know, or it could spell one out with entities.
    label = f"x{digest(markdown)[-16:]}"
    numbered = re.sub(_OPENING, lambda _: f"{_OPENING}{next(numbers)}{label}", markdown)
    blocks = MarkdownIt().enable("table").parse(numbered)
    tokens = (token for block in blocks for token in block.children or [block])
    shown = (token.content for token in tokens if token.type in _SHOWN_TOKENS)
    return {int(number) for text in shown for number in re.findall(rf"<!--(\d+){label}", text)}
