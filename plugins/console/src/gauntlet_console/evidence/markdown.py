"""Renders Markdown as inert HTML: no raw HTML, no images and no clickable links."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from gauntlet_console.evidence.highlighting import highlighted, visible

_BLOCK_TYPES = ("paragraph_open", "heading_open", "fence", "code_block", "table_open", "hr")
_LANGUAGES = {"gauntlet-phases": "yaml"}
_WORD = re.compile(r"[^\W\d_]+")
_HIDDEN_WORDS = Markup(
    '<p class="callout bad"><b>Words in the source that do not show below:</b> {}</p>'
)
_LINE_BUTTON = Markup(
    '<button type="button" class="line" tabindex="-1" data-line="{0}" data-quote="{1}" '
    'aria-label="Comment on line {0}">{0}</button>'
)


def _code(code: str, language: str, _options: str) -> str:
    lines = highlighted(code.split("\n"), language=_LANGUAGES.get(language, language))
    return "\n".join(lines)


def _link_open(_: RendererHTML, tokens: Sequence[Token], index: int, *_rest: Any) -> str:
    return f'<span class="address" data-address="{escape(tokens[index].attrs["href"])}">'


_markdown = MarkdownIt("commonmark", {"html": False, "highlight": _code})
# References are disabled because their definitions are not rendered, so they could hide text.
# Entities are disabled because they could encode invisible characters.
_markdown.enable(["table", "strikethrough"]).disable(["image", "autolink", "reference", "entity"])
_markdown.add_render_rule("link_open", _link_open)
_markdown.add_render_rule("link_close", lambda *_: "</span>")


def render(text: str) -> Markup:
    return _html(_parse(text))


def render_for_review(text: str, before: str, remarks: Mapping[int, Markup]) -> Markup:
    """Render `text` with a comment button on each block, and mark the changes since `before`.

    `remarks` maps line numbers to HTML, which is placed below the block that contains the line.
    """
    lines, tokens = text.split("\n"), list[Token]()
    added, removed = _differences(before.split("\n"), lines)
    # Both are stacks, with the lowest line number on top.
    deletions, below = sorted(removed.items(), reverse=True), sorted(remarks.items(), reverse=True)
    closing: tuple[int, int] | None = None
    parsed = _parse(text)
    if hidden := _dropped_words(visible(text), parsed):
        tokens.append(_raw(_HIDDEN_WORDS.format(" ".join(hidden))))
    for token in parsed:
        if token.type in _BLOCK_TYPES and token.map and not closing:
            first, last = token.map[0] + 1, token.map[1]
            tokens += map(_raw, _pop_up_to(last, deletions))
            css_class = "block" if added.isdisjoint(range(first, last + 1)) else "block added"
            button = _LINE_BUTTON.format(first, visible(lines[first - 1].strip()[:200]))
            tokens.append(_raw(f'<div class="{css_class}">{button}'))
            closing = token.level, last
        tokens.append(token)
        if closing and token.level == closing[0] and token.nesting != 1:
            tokens += map(_raw, ("</div>", *_pop_up_to(closing[1], below)))
            closing = None
    tokens += (_raw(html) for rest in (deletions, below) for _, html in reversed(rest))
    return _html(tokens)


def _dropped_words(source: str, tokens: list[Token]) -> list[str]:
    """The words that rendering drops, such as extra table cells. Agents still read them."""
    leaves = (leaf for token in tokens for leaf in token.children or [token])
    texts = (
        f"{leaf.content} {unquote(str(leaf.attrs.get('href', '')))} {leaf.info.partition(' ')[0]}"
        for leaf in leaves
    )
    shown = Counter(word for text in texts for word in _WORD.findall(text))
    return list((Counter(_WORD.findall(source)) - shown).elements())


def _pop_up_to(line: int, waiting: list[tuple[int, Markup]]) -> Iterator[Markup]:
    while waiting and waiting[-1][0] <= line:
        yield waiting.pop()[1]


def _differences(old: list[str], new: list[str]) -> tuple[set[int], dict[int, Markup]]:
    """The numbers of the added lines, and the HTML of the text removed before each line."""
    added, removed = set[int](), {}
    matcher = difflib.SequenceMatcher(None, old, new)
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        if kind != "equal":
            added.update(range(start + 1, end + 1))
            if gone := "\n".join(old[old_start:old_end]).strip("\n"):
                removed[start + 1] = Markup('<del class="removed">{}</del>').format(visible(gone))
    return added, removed


def _parse(text: str) -> list[Token]:
    tokens = _markdown.parse(visible(text))
    for token in tokens:
        # A cell's alignment is an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
    return tokens


def _raw(html: str) -> Token:
    return Token("html_block", "", 0, content=html)


def _html(tokens: list[Token]) -> Markup:
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
