"""A person's notes on a decision, with their comments on lines."""

import re
from typing import Self

import attrs

from gauntlet import one_line

_COMMENT_HEAD = re.compile(r"(?:\A|\n\n)([^\n]{1,1000}:\d+(?: \(\w+\))?)\n>(?: (.*))?\n")


@attrs.frozen
class LineComment:
    """A person's `text` on the line that reads `quote`.

    `place` is `FILE:LINE`. If the line is no longer there, a word follows, as in `(removed)`.
    """

    place: str
    quote: str
    text: str


@attrs.frozen
class Notes:
    """The text of a decision: `general` notes, and then `comments`."""

    general: str
    comments: list[LineComment]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read what `format` has written. Any other text is all `general`."""
        general, *parts = _COMMENT_HEAD.split(text.replace("\r\n", "\n"))
        found = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        comments = [LineComment(place, quote or "", said.strip()) for place, quote, said in found]
        return cls(general.strip(), comments)

    def format(self) -> str:
        """Return paragraphs. That of a comment has its place, then `> QUOTE`, then its text."""
        comments = (
            f"{one_line(each.place, 1000)}\n> {one_line(each.quote)}\n{each.text.strip()}"
            for each in self.comments
            if each.text.strip()
        )
        paragraphs = filter(None, [self.general.strip(), *comments])
        return "\n\n".join(paragraphs).replace("\r\n", "\n")
