"""The pieces of Markdown that a pull request is made of."""

import re
from collections.abc import Sequence

import attrs
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from gauntlet import one_line, printable
from gauntlet.formatting import escape_markdown

# A forge makes links of bare addresses and issue numbers, whatever is escaped.
_AUTOMATIC_LINK = re.compile(
    r"(?P<link>\\#(?=\d)|!(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)|@(?=\w))|\\.|`[^`]+`",
    re.IGNORECASE,
)
_BLOCK_MARKER = re.compile(r"\A(\d*)([-+=]|(?<=\d)[.)](?= |$))")
_MOST_NAMES = 5
# Emphasis can nest without limit, so it is kept out of the tree of blocks.
_BLOCK_PARSER = MarkdownIt().enable("table").disable("inline")
_INLINE_PARSER = MarkdownIt()


@attrs.frozen
class Section:
    """`intro` is paragraphs, and `items` is a list, of which the first `visible` are not folded."""

    title: str
    intro: Sequence[str] = ()
    items: Sequence[str] = ()
    visible: int = 8

    def __bool__(self) -> bool:
        return bool(self.intro or self.items)

    def render(self, most_items: int) -> str:
        """Return its Markdown, without the title."""
        lines = [f"- {item}" for item in self.items[:most_items]]
        if len(self.items) > most_items:
            lines.append(f"- And {len(self.items) - most_items:,} more, which do not fit here.")
        blocks = [*self.intro, "\n".join(lines[: self.visible])]
        if rest := lines[self.visible :]:
            blocks.append(folded(f"{len(self.items) - self.visible:,} more", "\n".join(rest)))
        return "\n\n".join(filter(None, blocks))


def parse(markdown: str) -> list[SyntaxTreeNode]:
    """Return the blocks at the top level of a text."""
    return SyntaxTreeNode(_BLOCK_PARSER.parse(markdown)).children


def words_of(block: SyntaxTreeNode) -> str:
    """Return what a heading or paragraph says, with its code spans and with no other markup."""
    (line,) = _INLINE_PARSER.parseInline(block.children[0].content)
    return "".join(map(_words, line.children or []))


def _words(token: Token) -> str:
    if token.type == "code_inline":
        return f"`{token.content}`"
    if token.type in ("softbreak", "hardbreak"):
        return " "
    is_comment = token.type == "html_inline" and token.content.startswith("<!--")
    return "" if is_comment else token.content


def text(untrusted: str, limit: int = 300) -> str:
    """Return one line that shows as it was written, and from which no forge makes a link."""

    def unlinked(found: re.Match[str]) -> str:
        return f"{found[0]}\N{ZERO WIDTH SPACE}" if found["link"] else found[0]

    escaped = _AUTOMATIC_LINK.sub(unlinked, escape_markdown(one_line(untrusted, limit)))
    return _BLOCK_MARKER.sub(r"\1\\\2", escaped)


def sentence(untrusted: str, limit: int = 300) -> str:
    """Return `text` with a full stop at its end."""
    line = text(untrusted, limit)
    return line if not line or line.endswith((".", "!", "?", "…")) else f"{line}."


def code(untrusted: str) -> str:
    return text(f"`{one_line(untrusted, 200)}`")


def listed(parts: Sequence[str], separator: str = ", ") -> str:
    """Join the first few of `parts`, which are Markdown, and count the rest."""
    joined = separator.join(parts[:_MOST_NAMES])
    return f"{joined} and {len(parts) - _MOST_NAMES} more" if len(parts) > _MOST_NAMES else joined


def code_block(lines: Sequence[str]) -> str:
    """Return a block of code that belongs to the list item above it."""
    content = printable("\n".join(lines))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", content)), default=0))
    return "\n".join(f"  {line}" for line in [fence, *content.splitlines(), fence])


def folded(summary: str, markdown: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{markdown}\n\n</details>"
